#include "health/problems.h"

#include <inttypes.h>

#define LONG_WAIT_MS 10000

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static char *redis_down(const struct symptoms *seen, const struct problem_kind *kind)
{
    return seen->redis_failure ? g_strdup_printf("%s: %s", kind->summary, seen->redis_failure) : NULL;
}

static bool has_redis_fault(const struct symptoms *seen, const char *name)
{
    return seen->redis_fault && g_str_equal(seen->redis_fault->kind, name);
}

static char *redis_fault(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!has_redis_fault(seen, kind->name))
        return NULL;
    return g_strdup_printf("%s. %s", seen->redis_fault->problem, seen->redis_fault->remedy);
}

static char *postgres_down(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!seen->postgres_failure || seen->postgres_is_locked)
        return NULL;
    return g_strdup_printf("%s: %s", kind->summary, seen->postgres_failure);
}

static char *wrong_database(const struct symptoms *seen, const struct problem_kind *kind)
{
    const char *ours = member_text(seen->database, "database_id");

    if (!ours || !seen->queue || !seen->queue->database_id || g_str_equal(ours, seen->queue->database_id))
        return NULL;
    return g_strdup_printf("%s than the one at postgres.url. Give each database a queue.name of its own; after a "
                           "restore or pg_upgrade, run \"orderq-admin bind\".",
                           kind->summary);
}

static char *orders_rejected(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!seen->queue || !*seen->queue->rejection)
        return NULL;
    return g_strdup_printf("%s, so intents wait in the queue: %s", kind->summary, seen->queue->rejection);
}

static void append_lock(GString *out, const json_t *lock)
{
    const char *application = member_text(lock, "application"), *holds = member_text(lock, "holds");

    if (member_integer(lock, "pid"))
        g_string_append_printf(out, "PostgreSQL's pid %" PRId64, member_integer(lock, "pid"));
    else
        g_string_append(out, "A prepared transaction");
    if (application)
        g_string_append_printf(out, " (%s)", application);
    g_string_append_printf(out, " holds %s, in a transaction ", holds ? holds : "a lock that others wait for");
    if (json_is_integer(json_object_get(lock, "age_s")))
        g_string_append_printf(out, "%" PRId64 " s old. ", member_integer(lock, "age_s"));
    else
        g_string_append(out, "over 1 s old (its age is shown to roles with pg_read_all_stats). ");
}

static char *locked(const struct symptoms *seen, const struct problem_kind *kind)
{
    const json_t *locks = json_object_get(seen->database, "locks"), *lock;
    size_t i;

    if (json_array_size(locks) == 0)
        return seen->postgres_is_locked ? g_strdup_printf("%s: %s", kind->summary, seen->postgres_failure) : NULL;

    GString *out = g_string_new(NULL);
    json_array_foreach (locks, i, lock)
        append_lock(out, lock);
    g_string_append(out, "An intent that needs it holds up the whole queue. End the transaction, if need be with "
                         "pg_terminate_backend(pid).");
    return g_string_free(out, false);
}

/* Silence means nothing while Redis would not note a heartbeat. */
static bool hears_heartbeats(const struct symptoms *seen)
{
    return seen->queue && !has_redis_fault(seen, "redis_refuses_writes");
}

static char *no_worker(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!hears_heartbeats(seen) || seen->queue->worker_count > 0)
        return NULL;
    return g_strdup_printf("%s, so nothing is decided or expired. Start orderq-worker.", kind->summary);
}

static char *no_front(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!hears_heartbeats(seen) || seen->queue->front_count > 0 || seen->queue->front_seen_ms_ago < 0)
        return NULL;
    return g_strdup_printf("%s; the last was seen %" PRId64 " s ago. Start \"orderq-producer serve\", or if the shop "
                           "no longer uses HTTP, run \"orderq-admin front forget\".",
                           kind->summary, seen->queue->front_seen_ms_ago / 1000);
}

static char *queue_full(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!seen->queue || seen->queue->depth < seen->config->max_depth)
        return NULL;
    return g_strdup_printf("%s (queue.max_depth), so new intents are answered \"busy\".", kind->summary);
}

static char *stalled(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!seen->queue || seen->queue->still_ms <= LONG_WAIT_MS)
        return NULL;
    return g_strdup_printf("Intents are waiting, and none has been decided for %" PRId64 " s. A worker's log says why.",
                           seen->queue->still_ms / 1000);
}

static char *slow(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!seen->queue || seen->queue->paused || seen->queue->oldest_ms <= LONG_WAIT_MS)
        return NULL;
    return g_strdup_printf("The oldest intent has waited %" PRId64 " s for its decision.",
                           seen->queue->oldest_ms / 1000);
}

static char *paused(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!seen->queue || !seen->queue->paused)
        return NULL;
    return g_strdup_printf("%s. Intents are admitted, but nothing is decided or expired until \"orderq-admin resume\".",
                           kind->summary);
}

static char *expiry_paused(const struct symptoms *seen, const struct problem_kind *kind)
{
    const char *queues = member_text(seen->database, "paused_queues");

    if (!queues || !seen->queue || seen->queue->paused)
        return NULL;
    return g_strdup_printf("No order in this database expires, because of a pause of: %s. Run \"orderq-admin resume\" "
                           "with that queue.name.",
                           queues);
}

static char *overdue_orders(const struct symptoms *seen, const struct problem_kind *kind)
{
    const json_t *overdue = json_object_get(seen->database, "overdue");
    const char *refusal = member_text(overdue, "refusal");
    int64_t count = member_integer(overdue, "count");

    if (count == 0 || (seen->queue && seen->queue->paused))
        return NULL;
    return g_strdup_printf("%s%" PRId64 " order%s should have expired, the first (%" PRId64 ") %" PRId64 " s ago. %s%s",
                           json_is_true(json_object_get(overdue, "has_more")) ? "At least " : "", count, plural(count),
                           member_integer(overdue, "order_id"), member_integer(overdue, "late_s"),
                           refusal ? "PostgreSQL refuses: " : "Their units cannot be sold meanwhile.",
                           refusal ? refusal : "");
}

static char *webhook_stuck(const struct symptoms *seen, const struct problem_kind *kind)
{
    const json_t *webhook = json_object_get(seen->database, "stuck_webhook");
    const char *error = member_text(webhook, "error");

    if (!json_is_object(webhook))
        return NULL;
    return g_strdup_printf("The webhook is %" PRId64 " s behind: %s. Its events wait, and none is lost.",
                           member_integer(webhook, "lag_seconds"), error ? error : "the receiver has yet to answer");
}

/* PostgreSQL may not have heard of our own queue's pause. */
static const json_t *unless_paused(const struct symptoms *seen, const char *key)
{
    const json_t *found = json_object_get(seen->database, key);
    bool is_ours = g_strcmp0(member_text(found, "queue"), seen->config->name) == 0;

    return json_is_object(found) && !(is_ours && seen->queue && seen->queue->paused) ? found : NULL;
}

static char *draw_overdue(const struct symptoms *seen, const struct problem_kind *kind)
{
    const json_t *draw = unless_paused(seen, "overdue_draw");

    if (!draw)
        return NULL;
    return g_strdup_printf("The draw at %s is %" PRId64 " s late, with %" PRId64 " entered in it or behind it. "
                           "It is made once a worker of the queue %s has decided what was queued by then.",
                           member_text(draw, "draw_at"), member_integer(draw, "late_s"),
                           member_integer(draw, "entered"), member_text(draw, "queue"));
}

static char *entries_stalled(const struct symptoms *seen, const struct problem_kind *kind)
{
    const json_t *entries = unless_paused(seen, "unserved_entries");

    if (!entries)
        return NULL;
    return g_strdup_printf("It is the turn of entries for the goods %s, and none was decided in 2 s. Check that the "
                           "queue %s has a worker, and read its log.",
                           member_text(entries, "goods_id"), member_text(entries, "queue"));
}

static char *dead_letters(const struct symptoms *seen, const struct problem_kind *kind)
{
    if (!seen->queue || seen->queue->dead_letters == 0)
        return NULL;
    return g_strdup_printf("%" PRId64 " dead letter%s could not be decided. See \"orderq-admin dead list\".",
                           seen->queue->dead_letters, plural(seen->queue->dead_letters));
}

/* A new kind also needs a row in docs/monitoring.md. The alert rules go by severity, and need nothing. */
const struct problem_kind problem_kinds[] = {
    { "redis_down", SEVERITY_HALTING, "Redis is unavailable", redis_down },
    { "postgres_down", SEVERITY_HALTING, "PostgreSQL is unavailable", postgres_down },
    { "redis_refuses_writes", SEVERITY_HALTING, "Redis refuses writes", redis_fault },
    { "redis_full", SEVERITY_CRITICAL, "Redis is full", redis_fault },
    { "redis_may_evict", SEVERITY_CRITICAL, "Redis may evict the queue", redis_fault },
    { "redis_not_durable", SEVERITY_CRITICAL, "Redis is not durable", redis_fault },
    { "redis_lacks_replica", SEVERITY_CRITICAL, "Redis lacks a replica", redis_fault },
    { "wrong_database", SEVERITY_HALTING, "The queue is bound to another database", wrong_database },
    { "orders_rejected", SEVERITY_HALTING, "PostgreSQL rejects every order", orders_rejected },
    { "locked", SEVERITY_CRITICAL, "A transaction holds a lock", locked },
    { "no_worker", SEVERITY_CRITICAL, "No worker is running", no_worker },
    { "no_front", SEVERITY_CRITICAL, "No front is running", no_front },
    { "stalled", SEVERITY_HALTING, "Intents are waiting and none is being decided", stalled },
    { "queue_full", SEVERITY_CRITICAL, "The queue is full", queue_full },
    { "slow", SEVERITY_CRITICAL, "Intents wait long for a decision", slow },
    { "draw_overdue", SEVERITY_CRITICAL, "A draw is overdue", draw_overdue },
    { "entries_stalled", SEVERITY_CRITICAL, "Entries whose turn has come are not being decided", entries_stalled },
    { "paused", SEVERITY_WARNING, "The queue is paused", paused },
    { "expiry_paused", SEVERITY_WARNING, "Another queue's pause stops expiry", expiry_paused },
    { "overdue_orders", SEVERITY_WARNING, "Overdue orders are not expiring", overdue_orders },
    { "webhook_stuck", SEVERITY_WARNING, "The webhook is not being delivered", webhook_stuck },
    { "dead_letters", SEVERITY_WARNING, "There are dead letters", dead_letters },
    { 0 },
};

bool problem_is_present(const struct problem_kind *kind, const struct symptoms *symptoms)
{
    g_autofree char *message = kind->describe(symptoms, kind);

    return message != NULL;
}

const struct problem_kind *problems_first(const struct symptoms *symptoms, enum severity at_least)
{
    for (const struct problem_kind *kind = problem_kinds; kind->name; kind++) {
        if (kind->severity >= at_least && problem_is_present(kind, symptoms))
            return kind;
    }
    return NULL;
}

json_t *problems_describe(const struct symptoms *symptoms)
{
    json_t *problems = json_array();

    for (const struct problem_kind *kind = problem_kinds; kind->name; kind++) {
        g_autofree char *message = kind->describe(symptoms, kind);
        g_autofree char *printable = message ? text_printable(span_of(message)) : NULL;

        if (message)
            json_array_append_new(problems, json_pack("{s:s, s:s}", "kind", kind->name, "message", printable));
    }
    return problems;
}
