#include "admin/commands.h"
#include "admin/database.h"
#include "admin/print.h"
#include "cancel_order_sql.h"
#include "core/clock.h"
#include "core/decimal.h"
#include "core/log.h"
#include "extend_order_sql.h"
#include "pay_order_sql.h"
#include "refund_order_sql.h"
#include "sale/intent.h"
#include "show_order_sql.h"

static char *reference, *amount, **items;
static gboolean restocks, does_not_restock;

const GOptionEntry order_pay_options[] = {
    { "reference", 0, 0, G_OPTION_ARG_FILENAME, &reference, "The payment's reference, to tell a repeat from a second",
      "REF" },
    { "amount", 0, 0, G_OPTION_ARG_FILENAME, &amount, "Refuse the payment unless this is the order's total", "AMOUNT" },
    { 0 },
};

const GOptionEntry order_refund_options[] = {
    { "reference", 0, 0, G_OPTION_ARG_FILENAME, &reference, "The refund's reference; a repeat does nothing", "REF" },
    { "restock", 0, 0, G_OPTION_ARG_NONE, &restocks, "Put the units back on sale", NULL },
    { "no-restock", 0, 0, G_OPTION_ARG_NONE, &does_not_restock, "Leave the units counted as sold", NULL },
    { "item", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &items, "Refund only this; may be repeated", "GOODS[=QUANTITY]" },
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

    g_autoptr(json_t) fields = json_copy(order);
    json_object_del(fields, "items");
    print_fields(fields);
    print_line("%s", "");
    print_table(json_object_get(order, "items"), "goods_id quantity price refunded");

    g_autofree char *meta = g_strdup(member_text(order, "meta"));
    json_object_del(order, "meta");
    print_json_with(order, "meta", meta ? meta : "null");
    return EXIT_DONE;
}

/* What follows "Order N". */
static char *phrase_for(const char *outcome)
{
    static const char *const phrases[][2] = {
        { "duplicate", "is paid under another reference" },
        { "wrong_amount", "has another total" },
        { "not_paid", "is not paid" },
        { "exceeds_order", "has less than that left to refund" },
        { "refunded", "has been refunded" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        if (g_str_equal(outcome, phrases[i][0]))
            return g_strdup(phrases[i][1]);
    }
    return g_strconcat("is ", outcome, NULL);
}

/* `advice` is for an order that ends up other than `wanted`. */
static enum exit_status change_order(const struct config *config, const char *id, struct query *query,
                                     const char *wanted, const char *advice)
{
    g_autoptr(json_t) order = NULL;
    enum exit_status status = ask_about(config, id, query, &order);

    if (status != EXIT_DONE)
        return status;

    const char *outcome = member_text(order, "status");
    bool is_done = g_str_equal(outcome, wanted);
    print_json(order);
    g_autofree char *phrase = phrase_for(outcome);
    print_line("Order %s %s%s.", id, phrase, is_done ? "" : advice);
    return is_done ? EXIT_DONE : EXIT_REFUSED;
}

enum exit_status run_order_pay(const struct config *config, char **arguments)
{
    char plain[DECIMAL_MAX_CHARS + 1];

    if (amount && !decimal_make_plain(span_of(amount), plain)) {
        log_error("--amount must be a decimal such as 199.00, not \"%s\"", amount);
        return EXIT_BAD_INPUT;
    }

    struct query *query = order_query(pay_order_sql, arguments[0]);
    query_add_text(query, reference);
    query_add_text(query, amount ? plain : NULL);
    return change_order(config, arguments[0], query, "paid", ", so this payment needs a refund");
}

enum exit_status run_order_cancel(const struct config *config, char **arguments)
{
    return change_order(config, arguments[0], order_query(cancel_order_sql, arguments[0]), "cancelled",
                        ", and only a pending order can be cancelled");
}

enum exit_status run_order_extend(const struct config *config, char **arguments)
{
    int64_t within_ms;

    if (!duration_parse(arguments[1], &within_ms)) {
        log_error("a duration has a unit, as in 30s, 15m or 24h, and is at most ten years; not \"%s\"", arguments[1]);
        return EXIT_BAD_INPUT;
    }

    struct query *query = order_query(extend_order_sql, arguments[0]);
    query_add_integer(query, within_ms);
    return change_order(config, arguments[0], query, "pending", ", and only a pending order can be extended");
}

static char *items_as_json(void)
{
    g_autoptr(json_t) list = json_array();

    for (char **item = items; *item; item++) {
        const char *quantity;
        g_autofree char *goods_id = item_option_split(*item, &quantity);

        json_array_append_new(list, json_pack("{s:o, s:o}", "goods_id", json_of_bytes(span_of(goods_id)), "quantity",
                                              json_of_bytes(span_of(quantity ? quantity : "1"))));
    }
    return json_dumps(list, JSON_COMPACT);
}

enum exit_status run_order_refund(const struct config *config, char **arguments)
{
    if (!reference || restocks == does_not_restock) {
        log_error("a refund needs --reference, and either --restock or --no-restock");
        return EXIT_BAD_INPUT;
    }

    g_autofree char *listed = items ? items_as_json() : NULL;
    struct query *query = order_query(refund_order_sql, arguments[0]);
    query_add_text(query, reference);
    query_add_text(query, restocks ? "true" : "false");
    query_add_text(query, listed);
    return change_order(config, arguments[0], query, "refunded", ", so nothing was refunded");
}
