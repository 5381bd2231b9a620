#include "worker/upkeep.h"

#include <unistd.h>

#include "core/clock.h"
#include "core/loop.h"
#include "queue/upkeep.h"
#include "redis/durability.h"
#include "store/schema.h"
#include "store/upkeep.h"
#include "worker/monitor.h"

#define ROUND_MS 400 /* so that a change to goods reaches the gate well within a second */
#define CHECK_DURABILITY_EVERY_MS 2000

/* A round goes through them in this order, passing over those that are not due. Each names what it waits for. */
enum chore {
    CHORE_HEARTBEAT,    /* Redis, for the digest of the gate's readings */
    CHORE_STATUS,       /* Redis, for the backlog, and whether the queue is paused */
    CHORE_DURABILITY,   /* Redis, for its settings; now and then */
    CHORE_CONNECT,      /* PostgreSQL, to show its schema; only after a failure */
    CHORE_EXPIRE,       /* PostgreSQL, for one step of expiry; not while paused */
    CHORE_READ_GOODS,   /* PostgreSQL, for all goods if their digest differs */
    CHORE_SYNC_GATE,    /* Redis, for one page of them */
    CHORE_TRIM_RESULTS, /* Redis, for one step */
    CHORE_REST,         /* a timer */
};

struct upkeep {
    struct worker *worker;
    struct store *store;
    struct event *timer;
    char *name;
    bool leaving;

    int64_t round_ends_ms, expired;
    struct outage expiry_outage;
    char *gate_digest, *sync_token;
    struct gate_snapshot snapshot;
    int synced_count;

    struct durability_check durability;
    const struct durability_fault *known_fault;
    int64_t durability_due_ms;
};

static void begin(struct upkeep *upkeep, enum chore chore);

static void on_heartbeat(const char *digest, void *context)
{
    struct upkeep *upkeep = context;

    upkeep->worker->redis_up = digest != NULL;
    g_free(upkeep->gate_digest);
    upkeep->gate_digest = g_strdup(digest);
    begin(upkeep, CHORE_STATUS);
}

static void on_status(const struct queue_status *status, void *context)
{
    struct upkeep *upkeep = context;

    monitor_take_status(upkeep->worker, status);
    begin(upkeep, CHORE_DURABILITY);
}

/* A worker drains whatever Redis is like: stopping would only put more at risk. */
static void on_durability(bool reached, const struct durability_fault *fault, void *context)
{
    struct upkeep *upkeep = context;

    if (fault && fault != upkeep->known_fault) {
        log_warning("%s", fault->problem);
        log_hint("%s", fault->remedy);
    }
    if (reached)
        upkeep->known_fault = fault;
    upkeep->durability_due_ms = monotonic_ms() + CHECK_DURABILITY_EVERY_MS;
    begin(upkeep, CHORE_CONNECT);
}

/* Goes on to `next`, or past the chores that need PostgreSQL. */
static void after_postgres(struct upkeep *upkeep, enum store_outcome outcome, enum chore next)
{
    struct worker *worker = upkeep->worker;

    worker->postgres_up = outcome == STORE_DONE;
    if (outcome != STORE_DONE)
        worker_report_failure(worker, upkeep->store, outcome);
    begin(upkeep, outcome == STORE_DONE ? next : CHORE_TRIM_RESULTS);
}

static void on_connected(enum store_outcome outcome, void *context)
{
    struct upkeep *upkeep = context;

    if (outcome == STORE_DONE)
        upkeep->worker->has_seen_schema = true;
    after_postgres(upkeep, outcome, CHORE_EXPIRE);
}

/* Whatever else keeps orders from expiring, the gate must not go stale over it. */
static void on_expired(enum store_outcome outcome, void *context)
{
    struct upkeep *upkeep = context;

    if (outcome == STORE_UNREACHABLE) {
        after_postgres(upkeep, outcome, CHORE_READ_GOODS);
        return;
    }
    if (outcome == STORE_DONE)
        outage_end(&upkeep->expiry_outage, "orders expire again");
    else
        outage_report(&upkeep->expiry_outage, "could not expire orders: %s", store_failure(upkeep->store));
    upkeep->worker->counts.expired += upkeep->expired;
    begin(upkeep, CHORE_READ_GOODS);
}

static void on_goods(enum store_outcome outcome, void *context)
{
    struct upkeep *upkeep = context;
    bool differs = outcome == STORE_DONE && !g_str_equal(upkeep->snapshot.digest, upkeep->gate_digest);

    if (outcome == STORE_DONE && !upkeep->worker->status.depth && !upkeep->worker->status.in_flight)
        outage_end(&upkeep->worker->postgres_outage, "PostgreSQL answers again");
    g_free(upkeep->sync_token);
    upkeep->sync_token = g_uuid_string_random();
    upkeep->synced_count = 0;
    after_postgres(upkeep, outcome, differs ? CHORE_SYNC_GATE : CHORE_TRIM_RESULTS);
}

static void on_page_synced(int64_t start_again, void *context)
{
    struct upkeep *upkeep = context;

    upkeep->synced_count += GATE_PAGE_GOODS;
    if (start_again == 1)
        upkeep->round_ends_ms = 0;
    begin(upkeep, !start_again && upkeep->synced_count < (int)upkeep->snapshot.readings->len ? CHORE_SYNC_GATE
                                                                                             : CHORE_TRIM_RESULTS);
}

static void on_trimmed(int64_t more, void *context)
{
    struct upkeep *upkeep = context;

    if (more == 1 && monotonic_ms() < upkeep->round_ends_ms)
        begin(upkeep, CHORE_TRIM_RESULTS);
    else
        begin(upkeep, CHORE_REST);
}

static bool is_due(const struct upkeep *upkeep, enum chore chore)
{
    const struct worker *worker = upkeep->worker;

    switch (chore) {
    case CHORE_HEARTBEAT:
    case CHORE_REST:
        return true;
    case CHORE_CONNECT:
        return !worker->postgres_up || !store_is_connected(upkeep->store);
    case CHORE_DURABILITY:
        return worker->redis_up && monotonic_ms() >= upkeep->durability_due_ms;
    case CHORE_EXPIRE:
        return worker->redis_up && !worker->status.paused;
    case CHORE_STATUS:
    case CHORE_READ_GOODS:
    case CHORE_SYNC_GATE:
    case CHORE_TRIM_RESULTS:
        break;
    }
    return worker->redis_up;
}

static void sync_page(struct upkeep *upkeep)
{
    const GArray *readings = upkeep->snapshot.readings;
    struct gate_sync sync = { upkeep->sync_token, upkeep->snapshot.digest, (struct reading *)readings->data,
                              (int)readings->len, upkeep->worker->status.now_ms };

    queue_sync_gate(upkeep->worker->queue, &sync, upkeep->synced_count, on_page_synced, upkeep);
}

static void begin(struct upkeep *upkeep, enum chore chore)
{
    struct queue *queue = upkeep->worker->queue;

    if (upkeep->leaving)
        return;
    while (!is_due(upkeep, chore))
        chore++;

    switch (chore) {
    case CHORE_HEARTBEAT:
        upkeep->round_ends_ms = monotonic_ms() + ROUND_MS;
        upkeep->expired = 0;
        queue_heartbeat(queue, upkeep->name, false, on_heartbeat, upkeep);
        break;
    case CHORE_STATUS:
        queue_read_status(queue, on_status, upkeep);
        break;
    case CHORE_DURABILITY:
        durability_check(&upkeep->durability);
        break;
    case CHORE_CONNECT:
        store_check_schema(upkeep->store, on_connected, upkeep);
        break;
    case CHORE_EXPIRE:
        store_expire(upkeep->store, &upkeep->expired, on_expired, upkeep);
        break;
    case CHORE_READ_GOODS:
        store_read_gate(upkeep->store, upkeep->gate_digest, &upkeep->snapshot, on_goods, upkeep);
        break;
    case CHORE_SYNC_GATE:
        sync_page(upkeep);
        break;
    case CHORE_TRIM_RESULTS:
        queue_trim_results(queue, on_trimmed, upkeep);
        break;
    case CHORE_REST:
        monitor_tell_systemd(upkeep->worker);
        timer_start(upkeep->timer, upkeep->expired == EXPIRY_STEP ? 0 : MAX(upkeep->round_ends_ms - monotonic_ms(), 0));
        break;
    }
}

static void on_timer(evutil_socket_t unused, short what, void *upkeep)
{
    begin(upkeep, CHORE_HEARTBEAT);
}

static void on_left(const char *digest, void *loop)
{
    event_base_loopbreak(loop);
}

void upkeep_leave(struct upkeep *upkeep)
{
    struct worker *worker = upkeep->worker;

    upkeep->leaving = true;
    if (worker->redis_up)
        queue_heartbeat(worker->queue, upkeep->name, true, on_left, worker->loop);
    else
        event_base_loopbreak(worker->loop);
}

struct upkeep *upkeep_new(struct worker *worker)
{
    struct store *store = store_new(worker->loop, &worker->config->postgres);

    if (!store)
        return NULL;

    struct upkeep *upkeep = g_new0(struct upkeep, 1);
    upkeep->worker = worker;
    upkeep->store = store;
    upkeep->name = g_strdup_printf("%s:%d", g_get_host_name(), getpid());
    upkeep->snapshot.readings = g_array_new(FALSE, FALSE, sizeof(struct reading));
    upkeep->snapshot.strings = g_string_chunk_new(4096);
    upkeep->durability = (struct durability_check){ worker->queue->redis, on_durability, .context = upkeep };
    upkeep->timer = evtimer_new(worker->loop, on_timer, upkeep);
    timer_start(upkeep->timer, 0);
    return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
    store_free(upkeep->store);
    event_free(upkeep->timer);
    g_array_unref(upkeep->snapshot.readings);
    g_string_chunk_free(upkeep->snapshot.strings);
    g_free(upkeep->gate_digest);
    g_free(upkeep->sync_token);
    g_free(upkeep->name);
    g_free(upkeep);
}
