#include "admin/commands.h"
#include "admin/commands/goods_file.h"
#include "admin/commands/goods_values.h"
#include "admin/database.h"
#include "admin/print.h"
#include "apply_goods_sql.h"
#include "config/input_file.h"
#include "core/log.h"

#define APPLY_DEADLINE_MS (5 * 60 * 1000) /* for the largest of files; the wait for a lock has its own limit */

static gboolean dry_run, is_csv;

const GOptionEntry goods_apply_options[] = {
    { "csv", 0, 0, G_OPTION_ARG_NONE, &is_csv, "Read CSV or TSV, whatever the file's name", NULL },
    { "dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Show what would change, and change nothing", NULL },
    { 0 },
};

enum report_column {
    REPORT_KIND,
    REPORT_LINE,
    REPORT_TEXT
};

struct application {
    struct goods_file file;
    struct array *entries, *lines;
    struct database *database;
    enum exit_status status;
};

static void add_entry(const json_t *entry, int line, void *context)
{
    struct application *application = context;
    g_autofree char *json = json_dumps(entry, JSON_COMPACT);

    array_add_jsonb(application->entries, span_of(json));
    array_add_integer(application->lines, line);
}

/* Returns NULL if the file could not be read to its end. With bad entries, the rest is only checked. */
static struct query *read_query(struct application *application, const char *path)
{
    struct goods_file *file = &application->file;
    bool is_stdin = g_str_equal(path, "-");
    size_t length;

    *file =
        (struct goods_file){ .name = is_stdin ? "standard input" : path, .take = add_entry, .context = application };
    file->is_csv = is_csv || g_regex_match_simple("\\.[ct]sv$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    g_autofree char *bytes = is_stdin ? input_read_stream(file->name, stdin, &length) : input_read_file(path, &length);
    if (!bytes)
        return NULL;

    struct query *query = query_new(apply_goods_sql);
    application->entries = query_add_array(query, OF_JSONB);
    application->lines = query_add_array(query, OF_INTEGER);
    if (!goods_file_parse(file, (struct span){ bytes, length })) {
        query_free(query);
        return NULL;
    }
    query_add_text(query, dry_run || file->bad_count ? "true" : "false");
    query_set_deadline(query, APPLY_DEADLINE_MS);
    return query;
}

static bool is_kind(const struct rows *report, int row, const char *kind)
{
    return g_str_equal(rows_text(report, row, REPORT_KIND), kind);
}

static enum exit_status log_problems(struct goods_file *file, const struct rows *report)
{
    enum exit_status status = EXIT_DONE;

    for (int row = 0; row < rows_count(report); row++) {
        bool is_mistake = is_kind(report, row, "mistake");

        if (!is_mistake && !is_kind(report, row, "refusal"))
            break;
        status = MAX(status, is_mistake ? EXIT_BAD_INPUT : EXIT_REFUSED);
        log_error("%s line %d: %s", file->name, (int)rows_integer(report, row, REPORT_LINE, 0),
                  rows_text(report, row, REPORT_TEXT));
        if (!goods_file_count_bad(file))
            break;
    }
    return status;
}

static char *field_text(const json_t *value)
{
    return json_array_size(value) ? group_list_text(value) : value_text(value);
}

static void print_change(const char *change, bool is_group, const json_t *id, json_t *fields)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *key;
    const json_t *field;

    json_object_foreach (fields, key, field) {
        g_autofree char *from = field_text(json_object_get(field, "from"));
        g_autofree char *to = field_text(json_object_get(field, "to"));

        g_string_append_printf(text, "%s %s ", text->len ? "," : ":", key);
        if (g_str_equal(change, "updated"))
            g_string_append_printf(text, "%s -> ", from);
        g_string_append(text, to);
    }
    print_line("%s %s%s%s", change, is_group ? "group " : "", json_string_value(id), text->str);
}

/* `text` is as orderq.describe_changes gives it. */
static void report_change(bool is_group, const char *text, int index)
{
    g_autoptr(json_t) compact = json_loads(text, 0, NULL), fields = json_object();
    json_t *id = json_array_get(compact, 0), *pair;
    const char *change = json_is_true(json_array_get(compact, 1)) ? "created" : "updated", *key;

    json_object_foreach (json_array_get(compact, 2), key, pair)
        json_object_set_new(fields, key,
                            json_pack("{s:O, s:O}", "from", json_array_get(pair, 0), "to", json_array_get(pair, 1)));

    g_autoptr(json_t) whole =
        json_pack("{s:O, s:s, s:O}", is_group ? "group" : "id", id, "change", change, "fields", fields);
    if (print_wants_json)
        print_json_element(whole, index);
    else
        print_change(change, is_group, id, fields);
}

static void print_report(const struct goods_file *file, const struct rows *report)
{
    int goods = 0, groups = 0;

    for (int row = 0; row < rows_count(report); row++) {
        const char *text = rows_text(report, row, REPORT_TEXT);
        bool is_group = is_kind(report, row, "group");

        if (is_kind(report, row, "note")) {
            print_line("%s", text);
        } else {
            report_change(is_group, text, goods + groups);
            ++*(is_group ? &groups : &goods);
        }
    }
    print_json_end(goods + groups);

    g_autofree char *of_groups = g_strdup_printf(" and %d of %d groups", groups, file->group_count);
    print_line(dry_run ? "Dry run: %d of %d goods%s would change." : "%d of %d goods%s changed.", goods,
               file->goods_count, file->group_count ? of_groups : "");
}

static void on_report(enum store_outcome outcome, const struct rows *report, void *context)
{
    struct application *application = context;

    if (report) {
        enum exit_status status = log_problems(&application->file, report);

        application->status = MAX(application->status, status);
        if (application->status == EXIT_DONE)
            print_report(&application->file, report);
    }
    database_answer(outcome, application->database);
}

enum exit_status run_goods_apply(const struct config *config, char **arguments)
{
    g_autoptr(database_handle) database = database_new(config);
    struct application application = { .database = database };
    struct query *query = database ? read_query(&application, arguments[0]) : NULL;

    if (!query)
        return EXIT_BAD_INPUT;
    application.status = application.file.bad_count ? EXIT_BAD_INPUT : EXIT_DONE;
    store_call(database->store, query, on_report, &application);
    if (!database_await(database) && application.status == EXIT_DONE)
        return database_failure(database);
    if (application.status != EXIT_DONE)
        log_hint("Nothing was changed.");
    return application.status;
}
