#include "worker/pool.h"

#include "core/clock.h"
#include "core/loop.h"
#include "queue/batches.h"
#include "worker/heartbeat.h"

#define LOOK_AGAIN_MS 500 /* for a lapsed batch, the end of a pause, or a Redis that is back */
#define POLL_MS 50        /* in place of a blocking pop that Redis refuses */
#define KEEP_CHECKING_MS 5000
#define LOG_TAKEOVERS_EVERY_MS 5000

#define FOR_EACH_LANE(each, pool)                                                                                      \
    for (struct lane *each = (pool)->lanes; (each) < (pool)->lanes + (pool)->lane_count; (each)++)

bool pool_is_fetching(const struct pool *pool)
{
    FOR_EACH_LANE (lane, pool) {
        if (lane->state == LANE_FETCHING)
            return true;
    }
    return false;
}

bool pool_needs_list_lane(const struct pool *pool)
{
    FOR_EACH_LANE (lane, pool) {
        if (lane->state == LANE_PICKING || lane_has_entries(lane))
            return false;
    }
    return pool->wants_entries && !pool->worker->status.paused;
}

void pool_want_entries(struct pool *pool, struct draw_turn turn)
{
    pool->wants_entries = true;
    if (turn.ready.draw_at_ms || !pool->draw_turn.ready.draw_at_ms) /* one that is ready stays so until a lane picks */
        pool->draw_turn = turn;
    if (pool_needs_list_lane(pool))
        pool_wake_lane(pool);
}

void pool_wake_lane(struct pool *pool)
{
    timer_start(pool->timer, LOOK_AGAIN_MS);
    FOR_EACH_LANE (lane, pool) {
        if (lane->state != LANE_IDLE)
            continue;
        lane_enter(lane, LANE_FETCHING);
        if (lane->state == LANE_FETCHING) /* rather than connecting first, which may never succeed */
            return;
    }
}

static void on_timer(evutil_socket_t unused, short what, void *pool)
{
    pool_wake_lane(pool);
}

static void on_unblocked(int64_t has_blocked, void *context)
{
    struct pool *pool = context;

    pool->may_block = has_blocked;
}

void pool_fetch(struct pool *pool, fetch_callback *done, struct lane *lane)
{
    struct queue *queue = pool->is_drained ? pool->blocking_queue : pool->worker->queue;

    queue->database_id = pool->worker->database_id;
    if (pool->is_drained)
        queue_await_intent(queue, on_unblocked, pool);
    queue_fetch(queue, pool->worker->config->worker.batch_size, done, lane);
}

bool pool_note_fetch(struct pool *pool, const struct fetch *fetch)
{
    bool would_spin = fetch->outcome == FETCH_NO_WORK && pool->is_drained && !pool->may_block;
    bool has_answer = fetch->outcome == FETCH_MADE || fetch->outcome == FETCH_NO_WORK;

    pool->is_drained = has_answer && fetch->left_in_queue == 0 && !fetch->taken_over;
    if (would_spin)
        timer_start(pool->timer, POLL_MS);
    return has_answer && !would_spin;
}

/* Two lanes may have it, if one has taken it over from the other. */
static const struct batch *find_batch(const struct pool *pool, const char *name)
{
    FOR_EACH_LANE (lane, pool) {
        if (lane->batch && g_str_equal(lane->batch->name, name))
            return lane->batch;
    }
    return NULL;
}

bool pool_sum_demand(const struct pool *pool, struct batch *batch, const char *const *older)
{
    for (; *older; older++) {
        const struct batch *ahead = find_batch(pool, *older);

        if (!ahead)
            return false;
        FOR_EACH_SUPPLY (goods, &ahead->catalog) {
            if (goods->wanted)
                catalog_get(&batch->demand_ahead, false, goods->id)->wanted += goods->wanted;
        }
    }
    batch_apply_demand(batch, true);
    return true;
}

void pool_mark_copies(const struct pool *pool, struct batch *batch, const char *const *older)
{
    for (; *older; older++) {
        const struct batch *ahead = find_batch(pool, *older);

        if (ahead)
            batch_mark_copies(batch, ahead);
    }
}

void pool_note_takeover(struct pool *pool, int queued_count)
{
    if (!pool->worker->postgres_outage.announced && at_most_every(LOG_TAKEOVERS_EVERY_MS, &pool->quiet_until_ms))
        log_info("took over a batch of %d that was left unfinished", queued_count);
}

void pool_note_settled(struct pool *pool, struct batch *batch)
{
    catalog_clear(&pool->latest);
    pool->latest = batch->catalog;
    catalog_init(&batch->catalog);
    if (batch->repeat_count)
        pool->check_ids_until_ms = monotonic_ms() + KEEP_CHECKING_MS;
    if (batch->returning_buyer_count)
        pool->check_holdings_until_ms = monotonic_ms() + KEEP_CHECKING_MS;
    FOR_EACH_LANE (lane, pool) {
        if (lane_is_waiting(lane->state))
            lane_enter(lane, LANE_TAKING_TURN);
    }
}

void pool_note_stopped(struct pool *pool)
{
    if (--pool->running_count == 0)
        heartbeat_leave(pool->worker->heartbeat);
}

void pool_stop(struct pool *pool)
{
    pool->stopping = true;
    FOR_EACH_LANE (lane, pool) {
        if (lane_is_waiting(lane->state))
            lane_enter(lane, LANE_HANDING_BACK);
        else if (lane->state == LANE_IDLE || lane->state == LANE_CONNECTING || lane->state == LANE_BACKING_OFF)
            lane_enter(lane, LANE_STOPPED);
    }
}

void pool_note_failure(struct pool *pool, const struct store *store, enum store_outcome outcome)
{
    if (outcome != STORE_NO_SCHEMA && !(outcome == STORE_UNREACHABLE && store_timed_out(store)))
        return;
    FOR_EACH_LANE (lane, pool)
        store_drop_if_idle(lane->store);
}

struct pool *pool_new(struct worker *worker)
{
    struct pool *pool = g_new0(struct pool, 1);

    pool->worker = worker;
    catalog_init(&pool->latest);
    pool->timer = evtimer_new(worker->loop, on_timer, pool);
    pool->lanes = g_new0(struct lane, worker->config->worker.lanes);
    pool->blocking_queue = queue_new(worker->loop, &worker->config->redis, &worker->config->queue);

    bool usable = pool->blocking_queue != NULL;
    while (usable && pool->lane_count < worker->config->worker.lanes)
        usable = lane_init(&pool->lanes[pool->lane_count++], worker);
    if (!usable) {
        pool_free(pool);
        return NULL;
    }
    pool->running_count = pool->lane_count;
    redis_keep_quiet(pool->blocking_queue->redis);
    return pool;
}

void pool_start(struct pool *pool)
{
    if (!pool->has_started)
        pool_wake_lane(pool);
    pool->has_started = true;
}

void pool_free(struct pool *pool)
{
    FOR_EACH_LANE (lane, pool)
        lane_clear(lane);
    g_clear_pointer(&pool->blocking_queue, queue_free);
    catalog_clear(&pool->latest);
    event_free(pool->timer);
    g_free(pool->lanes);
    g_free(pool);
}
