/* Nearly every accepted result has its order. That is quick to see for many at once, so only the rest are looked up in
 * the log, which costs several times as much. */
#include "admin/commands/forgotten.h"

#include "find_lacking_orders_sql.h"

#define RESULTS_A_ROUND 50000 /* Redis gives them in no order; of so many, several share a page of the table */
#define ROUND_DEADLINE_MS 60000
#define DOUBTS_A_PAGE 500

struct result {
    char *json;
    struct reply reply;
    struct intent intent;
};

struct scan {
    struct session *session;
    struct database *database;
    bool only_accepted;
    forgotten_callback *on_page;
    void *context;

    struct reply_walk walk;
    GPtrArray *results; /* of this round */
};

static void result_free(void *context)
{
    struct result *result = context;

    intent_clear(&result->intent);
    g_free(result->json);
    g_free(result);
}

static void on_result(struct span json, void *context)
{
    struct scan *scan = context;
    struct result *result = g_new0(struct result, 1);

    result->reply = reply_parse(json, &result->intent);
    if (result->reply.intent && (!scan->only_accepted || result->reply.status == STATUS_ACCEPTED)) {
        result->json = g_strndup(json.bytes, json.length);
        g_ptr_array_add(scan->results, result);
    } else {
        result_free(result);
    }
}

static bool read_results(struct scan *scan)
{
    g_ptr_array_set_size(scan->results, 0);
    while (!scan->walk.is_finished && scan->results->len < RESULTS_A_ROUND) {
        if (!session_walk_page(scan->session, &scan->walk))
            return false;
    }
    return true;
}

/* Adds every result but the accepted ones whose order is there, or was pruned. */
static bool find_doubts(const struct scan *scan, GPtrArray *doubts)
{
    struct query *query = query_new(find_lacking_orders_sql);
    struct array *numbers = query_add_array(query, OF_INTEGER), *order_ids = query_add_array(query, OF_BIGINT);
    struct array *intent_ids = query_add_array(query, OF_TEXT), *goods_ids = query_add_array(query, OF_TEXT);
    g_autoptr(json_t) lacking = NULL;

    for (guint i = 0; i < scan->results->len; i++) {
        struct result *result = scan->results->pdata[i];

        if (result->reply.status != STATUS_ACCEPTED) {
            g_ptr_array_add(doubts, result);
            continue;
        }
        FOR_EACH_ITEM (item, &result->intent) {
            array_add_integer(numbers, (int32_t)i);
            array_add_bigint(order_ids, result->reply.order_id);
            array_add_text(intent_ids, result->intent.id);
            array_add_text(goods_ids, item->goods_id);
        }
    }
    query_set_deadline(query, ROUND_DEADLINE_MS);
    if (!database_call(scan->database, query, &lacking))
        return false;
    for (size_t i = 0; i < json_array_size(lacking); i++)
        g_ptr_array_add(doubts, scan->results->pdata[json_integer_value(json_array_get(lacking, i))]);
    return true;
}

static void on_decision(const struct reply *logged, void *unmatched)
{
    const struct result *result = g_hash_table_lookup(unmatched, logged->intent->id);

    if (result->reply.status == logged->status && result->reply.order_id == logged->order_id)
        g_hash_table_remove(unmatched, logged->intent->id);
}

static void add_reply(void *id, void *result, void *replies)
{
    json_object_set_new(replies, id, json_loads(((struct result *)result)->json, 0, NULL));
}

static enum search_end report_unlogged(const struct scan *scan, struct result **doubts, guint count)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(json_t) replies = json_object();

    for (guint i = 0; i < count; i++)
        g_hash_table_replace(unmatched, (char *)doubts[i]->intent.id, doubts[i]);
    if (!database_find_decisions(scan->database, unmatched, on_decision, unmatched))
        return SEARCH_POSTGRES_FAILED;
    g_hash_table_foreach(unmatched, add_reply, replies);
    return json_object_size(replies) == 0 || scan->on_page(replies, scan->context) ? SEARCH_FINISHED
                                                                                   : SEARCH_REDIS_FAILED;
}

static enum search_end search_round(struct scan *scan)
{
    g_autoptr(GPtrArray) doubts = g_ptr_array_new();
    enum search_end end = SEARCH_FINISHED;

    if (!read_results(scan))
        return SEARCH_REDIS_FAILED;
    if (!find_doubts(scan, doubts))
        return SEARCH_POSTGRES_FAILED;
    for (guint i = 0; i < doubts->len && end == SEARCH_FINISHED; i += DOUBTS_A_PAGE)
        end = report_unlogged(scan, (struct result **)doubts->pdata + i, MIN(doubts->len - i, DOUBTS_A_PAGE));
    return end;
}

enum search_end find_forgotten(struct session *session, struct database *database, bool only_accepted,
                               forgotten_callback *on_page, void *context)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(result_free);
    struct scan scan = { session,           database, only_accepted,
                         on_page,           context,  .walk = { REPLIES_RESULTS, on_result, .context = &scan },
                         .results = results };
    enum search_end end;

    do
        end = search_round(&scan);
    while (end == SEARCH_FINISHED && !scan.walk.is_finished);
    return end;
}
