#include "admin/commands.h"
#include "admin/commands/arguments.h"
#include "admin/commands/item_tables.h"
#include "admin/csv_output.h"
#include "admin/database.h"
#include "admin/print.h"
#include "core/log.h"
#include "page_orders_sql.h"

static gboolean wants_csv;
static char *goods, *user, *status, *since, *until;

const GOptionEntry order_list_options[] = {
    { "csv", 0, 0, G_OPTION_ARG_NONE, &wants_csv, "Print CSV, with a row for each item", NULL },
    { "goods", 0, 0, G_OPTION_ARG_FILENAME, &goods, "Only orders that have this goods", "ID" },
    { "user", 0, 0, G_OPTION_ARG_FILENAME, &user, "Only this buyer's", "USER_ID" },
    { "status", 0, 0, G_OPTION_ARG_FILENAME, &status, "Only pending, paid, cancelled, expired or refunded", "STATUS" },
    { "since", 0, 0, G_OPTION_ARG_FILENAME, &since, "Only those made at this time or later", "TIME" },
    { "until", 0, 0, G_OPTION_ARG_FILENAME, &until, "Only those made before this time", "TIME" },
    { 0 },
};

static const char *const order_statuses[] = { "pending", "paid", "cancelled", "expired", "refunded", NULL };
static const char *const csv_keys[] = { "order_id", "created_at",  "status",   "user_id",     "intent_id", "goods_id",
                                        "quantity", "price",       "refunded", "order_total", "currency",  "expires_at",
                                        "paid_at",  "payment_ref", "meta",     NULL };

/* Of page_orders.sql. Meta comes apart, as text, so that no JSON parser rounds its numbers. */
enum column {
    REACHED,
    ORDER,
    META
};

#define THE_START INT64_MIN
#define THE_END INT64_MAX

struct lister {
    struct database *database;
    int64_t reached, printed;
};

static void print_csv_rows(json_t *order, const char *meta)
{
    const json_t *items = json_object_get(order, "items");

    json_object_set(order, "order_id", json_object_get(order, "id"));
    json_object_set(order, "order_total", json_object_get(order, "total"));
    json_object_set_new(order, "meta", meta ? json_string(meta) : json_null());
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_object_update(order, json_array_get(items, i));
        csv_print_row(order, csv_keys);
    }
}

static void print_page(struct lister *lister, const struct rows *rows)
{
    g_autoptr(json_t) table = json_array();

    if (wants_csv && lister->reached == THE_START)
        csv_print_header(csv_keys);
    for (int row = 0; row < rows_count(rows) && !rows_is_null(rows, row, ORDER); row++, lister->printed++) {
        g_autoptr(json_t) order = json_loads(rows_text(rows, row, ORDER), 0, NULL);
        const char *meta = rows_text_or_null(rows, row, META);

        json_object_del(order, "meta");
        if (wants_csv) {
            print_csv_rows(order, meta);
        } else if (print_wants_json) {
            putchar(lister->printed ? ',' : '[');
            print_json_with(order, "meta", meta ? meta : "null");
        } else {
            if (row == 0 && lister->printed)
                putchar('\n');
            json_array_append(table, order);
        }
    }
    print_item_table(table, ORDER_COLUMNS);
    lister->reached = rows_integer(rows, 0, REACHED, THE_END);
}

static void on_page(enum store_outcome outcome, const struct rows *rows, void *context)
{
    struct lister *lister = context;

    if (rows)
        print_page(lister, rows);
    database_answer(outcome, lister->database);
}

static bool read_options(void)
{
    if (wants_csv && print_wants_json) {
        log_error("--csv and --json cannot go together");
        return false;
    }
    if (status && !g_strv_contains(order_statuses, status)) {
        log_error("--status must be pending, paid, cancelled, expired or refunded, not \"%s\"", status);
        return false;
    }
    return argument_read("--goods", &an_id, &goods) && argument_read("--user", &an_id, &user) &&
           argument_read("--since", &an_instant, &since) && argument_read("--until", &an_instant, &until);
}

enum exit_status run_order_list(const struct config *config, char **arguments)
{
    g_autoptr(database_handle) database = read_options() ? database_new(config) : NULL;
    struct lister lister = { database, THE_START, 0 };

    if (!database)
        return EXIT_BAD_INPUT;
    while (lister.reached != THE_END && !ferror(stdout)) {
        struct query *query = query_new(page_orders_sql);

        query_add_integer(query, lister.reached);
        query_add_text(query, user);
        query_add_text(query, goods);
        query_add_text(query, status);
        query_add_text(query, since);
        query_add_text(query, until);
        store_call(database->store, query, on_page, &lister);
        if (!database_await(database))
            return database_failure(database);
    }
    print_json_end(lister.printed);
    if (!lister.printed && !wants_csv)
        print_line("No orders.");
    return EXIT_DONE;
}
