#include "admin/commands.h"
#include "admin/commands/goods_file.h"
#include "admin/commands/goods_values.h"
#include "admin/csv_output.h"
#include "admin/database.h"
#include "admin/print.h"
#include "core/log.h"
#include "page_goods_sql.h"
#include "page_groups_sql.h"

#define PAGE_ROWS 2000

static gboolean wants_csv;

const GOptionEntry goods_list_options[] = {
    { "csv", 0, 0, G_OPTION_ARG_NONE, &wants_csv, "Print a goods file in CSV", NULL },
    { 0 },
};

/* Each query gives a page, as [[description, {what its goods or groups add}], ...]. */
static const struct listing {
    const char *sql, *id_key, *table_keys;
} of_goods = { page_goods_sql, "id",
               "id name sku price currency offered sold stock available on_sale starts_at ends_at per_user_limit "
               "pay_within draw_at standby groups" },
  of_groups = { page_groups_sql, "group", "group offered sold available per_user_limit" };

struct lister {
    struct database *database;
    const char **csv_keys;
    int64_t printed;
};

/* As a cell of a table. Without groups, `available` would only repeat `stock`. */
static void flatten_groups(json_t *row)
{
    const json_t *groups = json_object_get(row, "groups");
    g_autofree char *text = group_list_text(groups);

    if (groups && !*text)
        json_object_del(row, "available");
    json_object_set_new(row, "groups", *text ? json_string(text) : json_null());
}

static void print_csv_row(const struct lister *lister, json_t *row)
{
    if (member_text(row, "price")) {
        g_autofree char *cell = price_cell(member_text(row, "price"));

        json_object_set_new(row, "price", json_string(cell));
    }
    csv_print_row(row, lister->csv_keys);
}

static void print_page(struct lister *lister, const struct listing *listing, const json_t *page)
{
    g_autoptr(json_t) rows = json_array();

    if (json_array_size(page) && lister->printed && !wants_csv)
        print_line("%s", "");
    for (size_t i = 0; i < json_array_size(page); i++) {
        json_t *pair = json_array_get(page, i), *row = json_array_get(pair, 0);

        json_object_update(row, json_array_get(pair, 1));
        print_json_element(row, lister->printed++);
        flatten_groups(row);
        if (wants_csv)
            print_csv_row(lister, row);
        else if (!print_wants_json)
            json_array_append(rows, row);
    }
    print_table(rows, listing->table_keys);
}

static bool list(struct lister *lister, const struct listing *listing)
{
    g_autofree char *last_id = g_strdup("");

    for (;;) {
        struct query *query = query_new(listing->sql);
        g_autoptr(json_t) page = NULL;

        query_add_text(query, last_id);
        query_add_integer(query, PAGE_ROWS);
        if (!database_call(lister->database, query, &page))
            return false;
        if (wants_csv && listing == &of_goods && !*last_id)
            csv_print_header(lister->csv_keys);
        print_page(lister, listing, page);
        if (json_array_size(page) < PAGE_ROWS)
            return true;
        g_free(last_id);
        last_id = g_strdup(member_text(json_array_get(json_array_get(page, PAGE_ROWS - 1), 0), listing->id_key));
    }
}

enum exit_status run_goods_list(const struct config *config, char **arguments)
{
    if (wants_csv && print_wants_json) {
        log_error("--csv and --json cannot go together");
        return EXIT_BAD_INPUT;
    }

    g_autoptr(database_handle) database = database_new(config);
    g_autofree const char **csv_keys = goods_file_keys();
    struct lister lister = { .database = database, .csv_keys = csv_keys };

    if (!database)
        return EXIT_BAD_INPUT;
    if (!list(&lister, &of_goods) || (!print_wants_json && !list(&lister, &of_groups)))
        return database_failure(database);
    print_json_end(lister.printed);
    if (!lister.printed && !wants_csv)
        print_line("No goods.");
    return EXIT_DONE;
}
