#include "admin/commands.h"
#include "admin/commands/arguments.h"
#include "admin/commands/item_tables.h"
#include "admin/database.h"
#include "admin/print.h"
#include "show_user_sql.h"

#define GATE_NOTE "Refusals at the gate are only counted, not logged, so they are not listed here."

static void print_section(const char *title, json_t *rows, const char *keys)
{
    print_line("%s:%s", title, json_array_size(rows) ? "" : " none");
    print_item_table(rows, keys);
    print_line("%s", "");
}

/* So that each can be a column. */
static void lift_details(json_t *decisions)
{
    for (size_t i = 0; i < json_array_size(decisions); i++) {
        json_t *decision = json_array_get(decisions, i);

        json_object_update_missing(decision, json_object_get(decision, "details"));
        json_object_del(decision, "details");
    }
}

enum exit_status run_user_show(const struct config *config, char **arguments)
{
    g_autoptr(json_t) user = NULL;

    if (!argument_read("a user id", &an_id, arguments))
        return EXIT_BAD_INPUT;

    struct query *query = query_new(show_user_sql);
    query_add_text(query, arguments[0]);
    query_set_deadline(query, SCAN_DEADLINE_MS);
    enum exit_status status = database_ask(config, query, &user);
    if (status != EXIT_DONE)
        return status;

    lift_details(json_object_get(user, "decisions"));
    print_section("Orders", json_object_get(user, "orders"), ORDER_COLUMNS " intent_id expires_at payment_ref");
    print_section("Open entries", json_object_get(user, "entries"), "intent_id status items queued_at");
    print_section("Decisions", json_object_get(user, "decisions"),
                  "created_at intent_id status items order_id goods_id group position reference result error");
    print_line(GATE_NOTE);

    g_autofree char *orders = g_strdup(member_text(user, "exact_orders"));
    json_object_del(user, "exact_orders");
    json_object_del(user, "orders");
    json_object_set_new(user, "note", json_string(GATE_NOTE));
    print_json_with(user, "orders", orders);
    return EXIT_DONE;
}
