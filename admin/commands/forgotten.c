#include "admin/commands/forgotten.h"

#include "queue/results.h"
#include "store/facts.h"

struct result {
    char *json;
    struct reply reply;
    struct intent intent;
};

struct scan {
    struct session *session;
    bool only_accepted;
    char *cursor;
    GHashTable *unmatched; /* of this page's results, by id */
};

static void result_free(void *context)
{
    struct result *result = context;

    intent_clear(&result->intent);
    g_free(result->json);
    g_free(result);
}

static void on_results(const struct span *replies, int count, const char *next, void *context)
{
    struct scan *scan = context;

    for (int i = 0; i < count; i++) {
        struct result *result = g_new0(struct result, 1);

        result->reply = reply_parse(replies[i], &result->intent);
        if (result->reply.intent && (!scan->only_accepted || result->reply.status == STATUS_ACCEPTED)) {
            result->json = g_strndup(replies[i].bytes, replies[i].length);
            g_hash_table_replace(scan->unmatched, (char *)result->intent.id, result);
        } else {
            result_free(result);
        }
    }
    g_free(scan->cursor);
    scan->cursor = g_strdup(next);
    session_answer(count, scan->session);
}

static void on_decision(const struct reply *logged, void *unmatched)
{
    const struct result *result = g_hash_table_lookup(unmatched, logged->intent->id);

    if (result->reply.status == logged->status && result->reply.order_id == logged->order_id)
        g_hash_table_remove(unmatched, logged->intent->id);
}

static bool drop_matched(struct database *database, GHashTable *results)
{
    guint count;
    g_autofree void **ids = g_hash_table_get_keys_as_array(results, &count);
    struct decision_search search = { &(GPtrArray){ ids, count }, .on_found = on_decision, .context = results };

    store_find_decisions(database->store, &search, database_answer, database);
    return database_await(database);
}

static void add_reply(void *id, void *result, void *replies)
{
    json_object_set_new(replies, id, json_loads(((struct result *)result)->json, 0, NULL));
}

enum search_end find_forgotten(struct session *session, struct database *database, bool only_accepted,
                               forgotten_callback *on_page, void *context)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, result_free);
    struct scan scan = { session, only_accepted, NULL, unmatched };
    enum search_end end = SEARCH_FINISHED;

    do {
        g_autoptr(json_t) replies = json_object();

        g_hash_table_remove_all(unmatched);
        queue_scan_replies(session->queue, REPLIES_RESULTS, scan.cursor, on_results, &scan);
        if (session_await(session) == QUEUE_UNCONFIRMED) {
            end = SEARCH_REDIS_FAILED;
        } else if (!drop_matched(database, unmatched)) {
            end = SEARCH_POSTGRES_FAILED;
        } else {
            g_hash_table_foreach(unmatched, add_reply, replies);
            end = json_object_size(replies) == 0 || on_page(replies, context) ? SEARCH_FINISHED : SEARCH_REDIS_FAILED;
        }
    } while (end == SEARCH_FINISHED && scan.cursor);
    g_free(scan.cursor);
    return end;
}
