/* Each step is a short transaction that leaves the books right. Offers are closed before any of their orders goes, and
 * events go before their orders. */
#include <inttypes.h>

#include "admin/commands.h"
#include "admin/commands/arguments.h"
#include "admin/database.h"
#include "admin/print.h"
#include "admin/session.h"
#include "close_offers_sql.h"
#include "core/log.h"
#include "judge_offers_sql.h"
#include "pick_old_orders_sql.h"
#include "prune_events_sql.h"
#include "prune_leftovers_sql.h"
#include "prune_orders_sql.h"
#include "prune_refusals_sql.h"
#include "queue/erase.h"

#define OFFERS_A_STEP 500
#define STEP_DEADLINE_MS 60000

static char *before;
static gboolean is_dry;

const GOptionEntry prune_options[] = {
    { "before", 0, 0, G_OPTION_ARG_FILENAME, &before, "At least queue.result_ttl ago", "TIME" },
    { "dry-run", 0, 0, G_OPTION_ARG_NONE, &is_dry, "Say what would go, and change nothing", NULL },
    { 0 },
};

struct pruning {
    struct database *database;
    struct session *session;
    bool has_webhook;
    enum exit_status status;
    json_t *goods, *kept;
    char *feed_start; /* the place up to which a dry run takes the events to be gone */
    int64_t orders, refusals, events;
};

static struct query *query_before(const char *sql)
{
    struct query *query = query_new(sql);

    query_add_text(query, before);
    return query;
}

static bool take_step(struct pruning *pruning, struct query *query, int deadline_ms, json_t **document)
{
    query_set_deadline(query, deadline_ms);
    if (!database_call(pruning->database, query, document))
        pruning->status = database_failure(pruning->database);
    return pruning->status == EXIT_DONE;
}

static void keep(struct pruning *pruning, json_t *what, const char *why)
{
    json_array_append_new(pruning->kept, json_pack("{s:o, s:s}", "what", what, "why", why));
}

static void keep_goods(struct pruning *pruning, const json_t *offer, const char *why)
{
    keep(pruning, json_sprintf("goods %s", member_text(offer, "id")), why);
}

static void keep_orders(struct pruning *pruning, int64_t count, const char *why)
{
    if (count)
        keep(pruning, json_sprintf("%" PRId64 " order%s", count, count == 1 ? "" : "s"), why);
}

static bool close_offers(struct pruning *pruning, const json_t *offers)
{
    struct query *query = query_new(close_offers_sql);
    struct array *ids = query_add_array(query, OF_TEXT), *revisions = query_add_array(query, OF_BIGINT);
    g_autoptr(json_t) closed = NULL;

    for (size_t i = 0; i < json_array_size(offers); i++) {
        array_add_text(ids, member_text(json_array_get(offers, i), "id"));
        array_add_bigint(revisions, member_integer(json_array_get(offers, i), "revision"));
    }
    if (!take_step(pruning, query, STEP_DEADLINE_MS, &closed))
        return false;

    for (size_t i = 0, next = 0; i < json_array_size(offers); i++) { /* both are in id order */
        if (json_equal(json_object_get(json_array_get(offers, i), "id"), json_array_get(closed, next)))
            next++;
        else
            keep_goods(pruning, json_array_get(offers, i), "it changed just now");
    }
    json_array_extend(pruning->goods, closed);
    return true;
}

static bool prune_offers(struct pruning *pruning, const json_t *offers)
{
    g_autoptr(json_t) closing = json_array();

    for (size_t i = 0; i < json_array_size(offers); i++) {
        json_t *offer = json_array_get(offers, i);

        if (member_text(offer, "kept_because"))
            keep_goods(pruning, offer, member_text(offer, "kept_because"));
        else if (is_dry)
            json_array_append(pruning->goods, json_object_get(offer, "id"));
        else
            json_array_append(closing, offer);

        if (json_array_size(closing) == OFFERS_A_STEP) {
            if (!close_offers(pruning, closing))
                return false;
            json_array_clear(closing);
        }
    }
    return json_array_size(closing) == 0 || close_offers(pruning, closing);
}

static bool prune_events(struct pruning *pruning)
{
    for (bool has_more = true; has_more;) {
        struct query *query = query_before(prune_events_sql);
        g_autoptr(json_t) step = NULL;

        query_add_text(query, pruning->feed_start);
        query_add_integer(query, is_dry);
        query_add_integer(query, pruning->has_webhook);
        if (!take_step(pruning, query, STEP_DEADLINE_MS, &step))
            return false;
        pruning->events += member_integer(step, "events");
        g_free(pruning->feed_start);
        pruning->feed_start = g_strdup(member_text(step, "reached"));
        has_more = json_is_true(json_object_get(step, "has_more"));
        if (json_is_true(json_object_get(step, "awaits_webhook")))
            keep(pruning, json_string("older events"), "the webhook has not had them");
    }
    return true;
}

/* Results go first, since after an interruption nothing would lead to them. Most were trimmed long ago. */
static bool remove_orders(struct pruning *pruning, const json_t *page, int64_t *removed)
{
    const json_t *picked = json_object_get(page, "ids");
    g_autoptr(json_t) step = NULL;

    queue_drop_pruned_results(pruning->session->queue, json_object_get(page, "intent_ids"), session_answer,
                              pruning->session);
    if (session_await(pruning->session) == QUEUE_UNCONFIRMED) {
        pruning->status = session_failure(pruning->session);
        return false;
    }

    struct query *query = query_new(prune_orders_sql);
    struct array *ids = query_add_array(query, OF_BIGINT);
    for (size_t i = 0; i < json_array_size(picked); i++)
        array_add_bigint(ids, json_integer_value(json_array_get(picked, i)));
    if (!take_step(pruning, query, STEP_DEADLINE_MS, &step))
        return false;
    *removed = member_integer(step, "orders");
    return true;
}

static bool prune_orders(struct pruning *pruning)
{
    int64_t reached = 0, for_limits = 0, for_baskets = 0, for_events = 0;

    for (bool has_more = json_array_size(pruning->goods) > 0; has_more;) {
        struct query *query = query_before(pick_old_orders_sql);
        g_autoptr(json_t) page = NULL;

        query_add_text(query, pruning->feed_start);
        query_add_integer(query, reached);
        struct array *goods = query_add_array(query, OF_TEXT);
        for (size_t i = 0; i < json_array_size(pruning->goods); i++)
            array_add_text(goods, json_string_value(json_array_get(pruning->goods, i)));
        if (!take_step(pruning, query, STEP_DEADLINE_MS, &page))
            return false;

        int64_t picked = (int64_t)json_array_size(json_object_get(page, "ids")), removed = picked;
        if (picked && !is_dry && !remove_orders(pruning, page, &removed))
            return false;
        pruning->orders += removed;
        for_limits += member_integer(page, "kept_for_limits");
        for_baskets += member_integer(page, "kept_for_baskets");
        for_events += member_integer(page, "kept_for_events") + picked - removed;
        has_more = (reached = member_integer(page, "reached")) != 0;
    }
    keep_orders(pruning, for_limits, "each counts toward the limit of a group that has just gone on sale again");
    keep_orders(pruning, for_baskets, "each is a basket with a goods that is not pruned");
    keep_orders(pruning, for_events, "each has an event that stays");
    return true;
}

static bool prune_refusals(struct pruning *pruning)
{
    int64_t reached = 0;

    do {
        struct query *query = query_before(prune_refusals_sql);
        g_autoptr(json_t) step = NULL;

        query_add_integer(query, reached);
        query_add_integer(query, is_dry);
        if (!take_step(pruning, query, STEP_DEADLINE_MS, &step))
            return false;
        pruning->refusals += member_integer(step, "refusals");
        reached = member_integer(step, "reached");
    } while (reached);
    return true;
}

static void print_report(const struct pruning *pruning)
{
    g_autoptr(json_t) report =
        json_pack("{s:b, s:O, s:I, s:I, s:I, s:O}", "dry_run", is_dry, "goods", pruning->goods, "orders",
                  (json_int_t)pruning->orders, "refusals", (json_int_t)pruning->refusals, "events",
                  (json_int_t)pruning->events, "kept", pruning->kept);

    print_json(report);
    for (size_t i = 0; i < json_array_size(pruning->goods); i++)
        print_line("%s %s for good.", is_dry ? "Would close" : "Closed",
                   json_string_value(json_array_get(pruning->goods, i)));
    print_line("%s orders: %" PRId64 ", refusals: %" PRId64 ", events: %" PRId64 ".",
               is_dry ? "Would remove" : "Removed", pruning->orders, pruning->refusals, pruning->events);
    for (size_t i = 0; i < json_array_size(pruning->kept); i++) {
        const json_t *kept = json_array_get(pruning->kept, i);

        print_line("%s %s: %s.", is_dry ? "Would keep" : "Kept", member_text(kept, "what"), member_text(kept, "why"));
    }
}

static enum exit_status prune(struct pruning *pruning, int64_t result_ttl_ms)
{
    struct query *query = query_before(judge_offers_sql);
    g_autoptr(json_t) survey = NULL;
    g_autoptr(json_t) nothing = NULL;

    query_add_integer(query, result_ttl_ms);
    if (!take_step(pruning, query, SCAN_DEADLINE_MS, &survey))
        return pruning->status;

    const json_t *offers = json_object_get(survey, "offers");
    if (!json_is_array(offers)) {
        log_error("--before must be at least queue.result_ttl ago, so no later than %s", member_text(survey, "latest"));
        return EXIT_BAD_INPUT;
    }
    if (prune_offers(pruning, offers) && prune_events(pruning) && prune_orders(pruning) && prune_refusals(pruning) &&
        !is_dry)
        take_step(pruning, query_before(prune_leftovers_sql), STEP_DEADLINE_MS, &nothing);
    print_report(pruning);
    if (pruning->status != EXIT_DONE)
        log_hint("Pruning stopped between two steps. Run it again to go on.");
    return pruning->status;
}

enum exit_status run_prune(const struct config *config, char **arguments)
{
    if (!before) {
        log_error("give --before, with %s", an_instant.expected);
        return EXIT_BAD_INPUT;
    }

    g_autoptr(database_handle) database = argument_read("--before", &an_instant, &before) ? database_new(config) : NULL;
    g_autoptr(session_handle) session = database ? session_new(config) : NULL;
    if (!session)
        return EXIT_BAD_INPUT;

    g_autoptr(json_t) goods = json_array();
    g_autoptr(json_t) kept = json_array();
    struct pruning pruning = { database,       session,      .has_webhook = config->webhook.url != NULL,
                               .goods = goods, .kept = kept, .feed_start = g_strdup("{0,0}") };
    enum exit_status status = prune(&pruning, config->queue.result_ttl_ms);
    g_free(pruning.feed_start);
    return status;
}
