#include <inttypes.h>

#include "admin/commands.h"
#include "admin/commands/goods_file.h"
#include "admin/database.h"
#include "admin/print.h"
#include "apply_goods_sql.h"
#include "core/log.h"
#include "list_goods_sql.h"
#include "restock_sql.h"

#define APPLY_DEADLINE_MS (5 * 60 * 1000) /* for the largest of files; the wait for a lock has its own limit */

static gboolean dry_run;

const GOptionEntry goods_apply_options[] = {
    { "dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Show what would change, and change nothing", NULL },
    { 0 },
};

/* Returns whether there were any. */
static bool log_problems(const char *path, const json_t *problems)
{
    size_t i;
    const json_t *problem;

    json_array_foreach (problems, i, problem)
        log_error("%s line %d: %s", path, (int)member_integer(problem, "line"), member_text(problem, "message"));
    return json_array_size(problems) > 0;
}

static void print_change(const json_t *change)
{
    bool is_new = g_str_equal(member_text(change, "change"), "created");
    g_autoptr(GString) fields = g_string_new(NULL);
    const char *key;
    const json_t *field;

    json_object_foreach (json_object_get(change, "fields"), key, field) {
        g_autofree char *from = value_text(json_object_get(field, "from"));
        g_autofree char *to = value_text(json_object_get(field, "to"));

        g_string_append_printf(fields, "%s%s ", fields->len ? ", " : "", key);
        if (!is_new)
            g_string_append_printf(fields, "%s -> ", from);
        g_string_append(fields, to);
    }
    print_line("%s %s: %s", member_text(change, "change"), member_text(change, "id"), fields->str);
}

enum exit_status run_goods_apply(const struct config *config, char **arguments)
{
    const char *path = arguments[0];
    g_autoptr(json_t) entries = goods_file_read(path);
    g_autoptr(json_t) report = NULL;

    if (!entries)
        return EXIT_BAD_INPUT;

    g_autofree char *entries_json = json_dumps(entries, JSON_COMPACT);
    struct query *query = query_new(apply_goods_sql);
    query_add_text(query, entries_json);
    query_add_text(query, dry_run ? "true" : "false");
    query_set_deadline(query, APPLY_DEADLINE_MS);
    enum exit_status status = database_ask(config, query, &report);
    if (status != EXIT_DONE)
        return status;

    bool is_mistaken = log_problems(path, json_object_get(report, "mistakes"));
    bool is_refused = log_problems(path, json_object_get(report, "refusals"));
    if (is_mistaken || is_refused) {
        log_hint("Nothing was changed.");
        return is_mistaken ? EXIT_BAD_INPUT : EXIT_REFUSED;
    }

    const json_t *changes = json_object_get(report, "changes"), *notes = json_object_get(report, "notes");
    print_json(changes);
    for (size_t i = 0; i < json_array_size(changes); i++)
        print_change(json_array_get(changes, i));
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_line("%s", json_string_value(json_array_get(notes, i)));
    print_line(dry_run ? "Dry run: %zu of %zu goods would change." : "%zu of %zu goods changed.",
               json_array_size(changes), json_array_size(entries));
    return EXIT_DONE;
}

enum exit_status run_goods_list(const struct config *config, char **arguments)
{
    g_autoptr(json_t) goods = NULL;
    enum exit_status status = database_ask(config, query_new(list_goods_sql), &goods);

    if (status != EXIT_DONE)
        return status;
    print_json(goods);
    print_table(goods, "id name sku price offered sold stock on_sale starts_at ends_at per_user_limit pay_within");
    if (json_array_size(goods) == 0)
        print_line("No goods.");
    return EXIT_DONE;
}

enum exit_status run_goods_restock(const struct config *config, char **arguments)
{
    const char *id = arguments[0], *units = arguments[1];
    g_autoptr(json_t) goods = NULL;

    if (!text_to_count(units, 1, UNITS_MAX, &(int64_t){ 0 })) {
        log_error("UNITS must be a whole number from 1 to %" PRId64 " in plain digits, not \"%s\"", UNITS_MAX, units);
        return EXIT_BAD_INPUT;
    }

    struct query *query = query_new(restock_sql);
    query_add_text(query, id);
    query_add_text(query, units);
    enum exit_status status = database_ask(config, query, &goods);
    if (status == EXIT_UNAVAILABLE)
        log_hint("Each restock adds again, so look at \"orderq-admin goods list\" before you repeat it.");
    if (status != EXIT_DONE)
        return status;
    if (!goods) {
        log_error("there is no goods \"%s\"", id);
        return EXIT_REFUSED;
    }
    print_json(goods);
    print_line("%s has %" PRId64 " left, of %" PRId64 " offered.", id, member_integer(goods, "stock"),
               member_integer(goods, "offered"));
    return EXIT_DONE;
}
