#include "worker/heartbeat.h"

#include "core/clock.h"
#include "core/loop.h"
#include "queue/upkeep.h"
#include "redis/durability.h"
#include "worker/monitor.h"

#define ROUND_MS 400
#define CHECK_DURABILITY_EVERY_MS 2000

/* A round goes through them in this order, passing over those that are not due. Each names what it waits for. */
enum chore {
    CHORE_STATUS,       /* Redis, for the backlog, and whether the queue is paused */
    CHORE_PULSE,        /* Redis, to confirm the binding */
    CHORE_DURABILITY,   /* Redis, for its settings; now and then */
    CHORE_TRIM_RESULTS, /* Redis, for one step */
    CHORE_REST,         /* a timer */
};

struct heartbeat {
    struct worker *worker;
    struct event *timer;
    bool has_reached_redis, leaving;
    int64_t round_ends_ms;

    struct durability_check durability;
    int64_t durability_due_ms;
};

static void begin(struct heartbeat *heartbeat, enum chore chore);

static void on_status(const struct queue_status *status, void *context)
{
    struct heartbeat *heartbeat = context;
    struct worker *worker = heartbeat->worker;

    monitor_take_status(worker, status);
    heartbeat->has_reached_redis |= status != NULL;
    if (!heartbeat->has_reached_redis && redis_failure_status(worker->queue->redis) == EXIT_BAD_INPUT)
        worker_give_up(worker);
    else
        begin(heartbeat, CHORE_PULSE);
}

static void on_pulse(int64_t is_bound, void *context)
{
    struct heartbeat *heartbeat = context;

    if (is_bound == 0)
        worker_give_up_binding(heartbeat->worker);
    else
        begin(heartbeat, CHORE_DURABILITY);
}

/* A worker drains whatever Redis is like: stopping would only put more at risk. */
static void on_durability(bool reached, const struct durability_fault *fault, void *context)
{
    struct heartbeat *heartbeat = context;

    if (fault && fault != heartbeat->worker->redis_fault) {
        log_warning("%s", fault->problem);
        log_hint("%s", fault->remedy);
    }
    if (reached)
        heartbeat->worker->redis_fault = fault;
    heartbeat->durability_due_ms = monotonic_ms() + CHECK_DURABILITY_EVERY_MS;
    begin(heartbeat, CHORE_TRIM_RESULTS);
}

static void on_trimmed(int64_t more, void *context)
{
    struct heartbeat *heartbeat = context;

    begin(heartbeat, more == 1 && monotonic_ms() < heartbeat->round_ends_ms ? CHORE_TRIM_RESULTS : CHORE_REST);
}

static bool is_due(const struct heartbeat *heartbeat, enum chore chore)
{
    const struct worker *worker = heartbeat->worker;

    switch (chore) {
    case CHORE_DURABILITY:
        return worker->redis_up && monotonic_ms() >= heartbeat->durability_due_ms;
    case CHORE_PULSE:
    case CHORE_TRIM_RESULTS:
        return worker->redis_up && worker->is_bound;
    case CHORE_STATUS:
    case CHORE_REST:
        break;
    }
    return true;
}

static void begin(struct heartbeat *heartbeat, enum chore chore)
{
    struct worker *worker = heartbeat->worker;

    if (heartbeat->leaving)
        return;
    while (!is_due(heartbeat, chore))
        chore++;

    switch (chore) {
    case CHORE_STATUS:
        heartbeat->round_ends_ms = monotonic_ms() + ROUND_MS;
        queue_read_status(worker->queue, on_status, heartbeat);
        break;
    case CHORE_PULSE:
        queue_heartbeat(worker->queue, heartbeat->worker->name, worker->may_vouch ? PULSE_VOUCHING : PULSE_ALIVE,
                        on_pulse, heartbeat);
        break;
    case CHORE_DURABILITY:
        durability_check(&heartbeat->durability);
        break;
    case CHORE_TRIM_RESULTS:
        queue_trim_results(worker->queue, on_trimmed, heartbeat);
        break;
    case CHORE_REST:
        monitor_tell_systemd(worker);
        timer_start(heartbeat->timer, MAX(heartbeat->round_ends_ms - monotonic_ms(), 0));
        break;
    }
}

static void on_timer(evutil_socket_t unused, short what, void *heartbeat)
{
    begin(heartbeat, CHORE_STATUS);
}

static void on_announced(int64_t unused, void *context)
{
}

void heartbeat_announce(struct heartbeat *heartbeat)
{
    if (!heartbeat->leaving)
        queue_heartbeat(heartbeat->worker->queue, heartbeat->worker->name, PULSE_ALIVE, on_announced, NULL);
}

static void on_left(int64_t unused, void *loop)
{
    event_base_loopbreak(loop);
}

void heartbeat_leave(struct heartbeat *heartbeat)
{
    struct worker *worker = heartbeat->worker;

    heartbeat->leaving = true;
    if (worker->redis_up && worker->is_bound)
        queue_heartbeat(worker->queue, heartbeat->worker->name, PULSE_LEAVING, on_left, worker->loop);
    else
        event_base_loopbreak(worker->loop);
}

struct heartbeat *heartbeat_new(struct worker *worker)
{
    struct heartbeat *heartbeat = g_new0(struct heartbeat, 1);

    heartbeat->worker = worker;
    heartbeat->durability = (struct durability_check){ worker->queue->redis, on_durability, .context = heartbeat };
    heartbeat->timer = evtimer_new(worker->loop, on_timer, heartbeat);
    timer_start(heartbeat->timer, 0);
    return heartbeat;
}

void heartbeat_free(struct heartbeat *heartbeat)
{
    event_free(heartbeat->timer);
    g_free(heartbeat);
}
