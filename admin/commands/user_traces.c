#include "admin/commands/user_traces.h"

#include "admin/commands/names_user.h"
#include "admin/commands/user_letters.h"
#include "core/clock.h"
#include "queue/erase.h"
#include "sale/pseudonym.h"

#define BATCH_WAIT_MS 10000
#define BATCH_POLL_MS 20

struct batch_watch {
    struct session *session;
    GStrv first_seen;
};

static void on_batches(const char *const *names, void *context)
{
    struct batch_watch *watch = context;
    int64_t left = names ? 0 : QUEUE_UNCONFIRMED;

    if (!watch->first_seen)
        watch->first_seen = g_strdupv((char **)names);
    for (; names && *names; names++)
        left += g_strv_contains((const char *const *)watch->first_seen, *names);
    session_answer(left, watch->session);
}

/* A worker may have read the buyer's decisions before they were erased, and be about to store them. Returns how many of
 * the batches that are out now stay out too long, or QUEUE_UNCONFIRMED. */
static int64_t await_batches(struct session *session)
{
    struct batch_watch watch = { session, NULL };
    int64_t deadline_ms = monotonic_ms() + BATCH_WAIT_MS, left;

    for (;; g_usleep(BATCH_POLL_MS * G_TIME_SPAN_MILLISECOND)) {
        queue_list_batches(session->queue, on_batches, &watch);
        if ((left = session_await(session)) <= 0 || monotonic_ms() >= deadline_ms)
            break;
    }
    g_strfreev(watch.first_seen);
    return left;
}

struct result_scan {
    struct traces *traces;
    struct reply_walk walk;
    GHashTable *replies;    /* the buyer's on this page, by id */
    GHashTable *pseudonyms; /* what the log has for those, by id */
    bool is_renewed;
};

static void on_result(struct span json, void *context)
{
    struct result_scan *scan = context;
    g_autoptr(json_t) reply =
        names_user(json, scan->traces->user_id) ? json_loadb(json.bytes, json.length, 0, NULL) : NULL;

    if (member_text(reply, "id"))
        g_hash_table_replace(scan->replies, g_strdup(member_text(reply, "id")), g_strndup(json.bytes, json.length));
}

static void on_decision(const struct reply *logged, void *context)
{
    struct result_scan *scan = context;
    const struct intent *intent = logged->intent;

    if (g_str_equal(intent->user_id, scan->traces->user_id)) {
        g_hash_table_remove(scan->replies, intent->id);
        scan->is_renewed = true;
    } else if (is_pseudonym(intent->user_id)) {
        g_hash_table_replace(scan->pseudonyms, g_strdup(intent->id), g_strdup(intent->user_id));
    }
}

static char *with_pseudonym(const char *json, const char *pseudonym)
{
    g_autoptr(json_t) reply = json_loads(json, 0, NULL);

    json_object_set_new(reply, "user_id", json_string(pseudonym));
    json_object_del(reply, "error");
    return json_dumps(reply, JSON_COMPACT);
}

/* They are kept, since the gate might take a winner without a result for a loser. */
static bool replace_results(struct result_scan *scan)
{
    struct traces *traces = scan->traces;
    g_autoptr(GPtrArray) triples = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    void *id, *reply;

    for (g_hash_table_iter_init(&each, scan->replies); g_hash_table_iter_next(&each, &id, &reply);) {
        const char *logged = g_hash_table_lookup(scan->pseudonyms, id);

        g_ptr_array_add(triples, g_strdup(id));
        g_ptr_array_add(triples, g_strdup(reply));
        g_ptr_array_add(triples, with_pseudonym(reply, logged ? logged : traces->pseudonym));
    }
    queue_replace_replies(traces->session->queue, REPLIES_RESULTS, triples, session_answer, traces->session);

    int64_t replaced = session_await(traces->session);
    traces->results += MAX(replaced, 0);
    scan->is_renewed |= replaced < g_hash_table_size(scan->replies);
    return replaced != QUEUE_UNCONFIRMED;
}

static enum traces_end erase_page(struct result_scan *scan)
{
    g_hash_table_remove_all(scan->replies);
    g_hash_table_remove_all(scan->pseudonyms);
    if (!session_walk_page(scan->traces->session, &scan->walk))
        return TRACES_REDIS_FAILED;
    if (g_hash_table_size(scan->replies) == 0)
        return TRACES_GONE;
    if (!database_find_decisions(scan->traces->database, scan->replies, on_decision, scan))
        return TRACES_POSTGRES_FAILED;
    return replace_results(scan) ? TRACES_GONE : TRACES_REDIS_FAILED;
}

static enum traces_end erase_results(struct traces *traces)
{
    g_autoptr(GHashTable) replies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) pseudonyms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct result_scan scan = { traces, { REPLIES_RESULTS, on_result, .context = &scan }, replies, pseudonyms, false };
    enum traces_end end;

    do
        end = erase_page(&scan);
    while (end == TRACES_GONE && !scan.walk.is_finished);
    return end == TRACES_GONE && scan.is_renewed ? TRACES_RENEWED : end;
}

static bool erase_notes(const struct traces *traces)
{
    queue_erase_notes(traces->session->queue, traces->user_id, session_answer, traces->session);
    return session_await(traces->session) != QUEUE_UNCONFIRMED;
}

enum traces_end erase_traces(struct traces *traces)
{
    int64_t stuck_batches = await_batches(traces->session);

    if (stuck_batches == QUEUE_UNCONFIRMED || !erase_letters(traces) || !erase_notes(traces))
        return TRACES_REDIS_FAILED;

    enum traces_end end = erase_results(traces);
    return end == TRACES_GONE && stuck_batches ? TRACES_IN_FLIGHT : end;
}
