/* orderq-admin: the operator's commands, the orders API and the dashboard. */
#include "admin/commands.h"
#include "admin/print.h"

static const GOptionEntry options[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &print_wants_json, "Print one JSON document", NULL },
    { 0 },
};

static const struct command commands[] = {
    { "migrate", "", "Create or upgrade the schema", 0, 0, NULL, run_migrate },
    { "bind", "", "Move the queue to the configured database, after a restore", 0, 0, NULL, run_bind },
    { "goods apply", "FILE|-", "Set goods and groups, all or none", 1, 1, goods_apply_options, run_goods_apply },
    { "goods list", "", "Show all goods and groups", 0, 0, goods_list_options, run_goods_list },
    { "goods restock", "ID UNITS", "Add units to a goods", 2, 2, NULL, run_goods_restock },
    { "order list", "", "List orders, oldest first", 0, 0, order_list_options, run_order_list },
    { "order show", "ORDER_ID", "Show an order", 1, 1, NULL, run_order_show },
    { "order pay", "ORDER_ID", "Mark an order as paid", 1, 1, order_pay_options, run_order_pay },
    { "order cancel", "ORDER_ID", "Cancel a pending order and give its units back", 1, 1, NULL, run_order_cancel },
    { "order extend", "ORDER_ID DURATION", "Hold a pending order for at least that long", 2, 2, NULL,
      run_order_extend },
    { "order refund", "ORDER_ID", "Record a refund of a paid order", 1, 1, order_refund_options, run_order_refund },
    { "events", "", "Print the feed, one event a line", 0, 0, events_options, run_events },
    { "user show", "USER_ID", "Show a buyer's orders, open entries and decisions", 1, 1, NULL, run_user_show },
    { "user erase", "USER_ID", "Replace a buyer's id with a pseudonym, and clear meta", 1, 1, NULL, run_user_erase },
    { "prune", "", "Remove old orders, refusals and events", 0, 0, prune_options, run_prune },
    { "status", "", "Show the queue, the workers and the stock", 0, 0, NULL, run_status },
    { "audit", "", "Check stock, orders, log and limits against each other", 0, 0, NULL, run_audit },
    { "pause", "", "Stop deciding and expiry on all hosts; admission goes on", 0, 0, NULL, run_pause },
    { "resume", "", "End a pause", 0, 0, NULL, run_resume },
    { "dead list", "", "Show the entries that could not be decided", 0, 0, NULL, run_dead_list },
    { "dead retry", "ID|--all", "Put dead letters at the front of the queue", 0, 1, dead_options, run_dead_retry },
    { "dead drop", "ID|--all", "Delete dead letters", 0, 1, dead_options, run_dead_drop },
    { "front forget", "", "Stop missing the fronts that have stopped", 0, 0, NULL, run_front_forget },
    { "rehearse", "", "Time a sale on a scratch database and queue", 0, 0, rehearse_options, run_rehearse },
    { "serve", "", "Serve the orders API at api.listen, and send the webhook", 0, 0, NULL, run_serve },
    { "dashboard", "", "Serve a live, read-only page at dashboard.listen", 0, 0, NULL, run_dashboard },
    { 0 },
};

int main(int argc, char **argv)
{
    static const struct program program = { "orderq-admin", "Set up, watch and mend a sale.", options, commands };

    return config_main(&program, argv);
}
