#include "admin/commands.h"
#include "admin/database.h"
#include "admin/print.h"
#include "cancel_order_sql.h"
#include "core/log.h"
#include "pay_order_sql.h"
#include "show_order_sql.h"

static char *reference;

const GOptionEntry order_pay_options[] = {
    { "reference", 0, 0, G_OPTION_ARG_FILENAME, &reference, "The payment's reference, to tell a repeat from a second",
      "REF" },
    { 0 },
};

static struct query *order_query(const char *sql, const char *id)
{
    struct query *query = query_new(sql);

    query_add_text(query, id);
    return query;
}

/* Takes `query`. */
static enum exit_status ask_about(const struct config *config, const char *id, struct query *query, json_t **order)
{
    if (!text_to_count(id, 0, INT64_MAX, &(int64_t){ 0 })) {
        log_error("an order id is a number, not \"%s\"", id);
        log_hint("\"orderq-producer result ID\" gives the order id of an intent.");
        query_free(query);
        return EXIT_BAD_INPUT;
    }

    enum exit_status status = database_ask(config, query, order);
    if (status == EXIT_DONE && !*order) {
        log_error("there is no order %s", id);
        return EXIT_REFUSED;
    }
    return status;
}

enum exit_status run_order_show(const struct config *config, char **arguments)
{
    g_autoptr(json_t) order = NULL;
    enum exit_status status = ask_about(config, arguments[0], order_query(show_order_sql, arguments[0]), &order);

    if (status != EXIT_DONE)
        return status;
    print_fields(order);

    g_autofree char *meta = g_strdup(member_text(order, "meta"));
    json_object_del(order, "meta");
    print_json_with(order, "meta", meta ? meta : "null");
    return EXIT_DONE;
}

/* `advice` is for an order that ends up other than `wanted`. */
static enum exit_status close_order(const struct config *config, const char *id, struct query *query,
                                    const char *wanted, const char *advice)
{
    g_autoptr(json_t) order = NULL;
    enum exit_status status = ask_about(config, id, query, &order);

    if (status != EXIT_DONE)
        return status;

    const char *outcome = member_text(order, "status");
    bool is_done = g_str_equal(outcome, wanted);
    print_json(order);
    print_line("Order %s is %s%s.", id, g_str_equal(outcome, "duplicate") ? "paid under another reference" : outcome,
               is_done ? "" : advice);
    return is_done ? EXIT_DONE : EXIT_REFUSED;
}

enum exit_status run_order_pay(const struct config *config, char **arguments)
{
    struct query *query = order_query(pay_order_sql, arguments[0]);

    query_add_text(query, reference);
    return close_order(config, arguments[0], query, "paid", ", so this payment needs a refund");
}

enum exit_status run_order_cancel(const struct config *config, char **arguments)
{
    return close_order(config, arguments[0], order_query(cancel_order_sql, arguments[0]), "cancelled",
                       ", and only a pending order can be cancelled");
}
