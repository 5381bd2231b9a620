#include "worker/lane.h"

#include "core/clock.h"
#include "core/loop.h"
#include "queue/batches.h"
#include "sale/decide.h"
#include "store/schema.h"
#include "store/settle.h"
#include "worker/monitor.h"
#include "worker/pool.h"

#define RENEW_EVERY_MS (LEASE_MS / 3)
#define LOCK_TRIES_BEFORE_LOGGING 3
#define LONGEST_TURN_WAIT_MS 32

static void drop_batch(struct lane *lane)
{
    event_del(lane->renewal);
    g_clear_pointer(&lane->batch, batch_free);
}

static void fail(struct lane *lane, enum store_outcome outcome)
{
    worker_report_failure(lane->worker, lane->store, outcome);
    lane->backs_off = true;
    lane_enter(lane, lane->batch ? LANE_HANDING_BACK : LANE_BACKING_OFF);
}

static void on_connected(enum store_outcome outcome, void *context)
{
    struct lane *lane = context;

    if (lane->state == LANE_STOPPED)
        return;
    if (outcome != STORE_DONE) {
        fail(lane, outcome);
        return;
    }
    lane->worker->has_seen_schema = true;
    lane_enter(lane, LANE_CLAIMING);
}

static void begin_batch(struct lane *lane, const struct claim *claim)
{
    struct pool *pool = lane->worker->pool;

    lane->checks_ids = claim->taken_over || monotonic_ms() < pool->check_ids_until_ms;
    if (claim->taken_over)
        pool_note_takeover(pool, claim->batch->entry_count);
    else if (lane->checks_ids)
        pool_mark_copies(pool, claim->batch, claim->older);
    lane->batch = claim->batch;
    lane->checks_holdings = monotonic_ms() < pool->check_holdings_until_ms;
    lane->slice = lane->widest = claim->taken_over && pool->takeover_slice ? pool->takeover_slice : INT_MAX;
    lane->turn_wait_ms = 1;
    lane->backs_off = false;
    timer_start(lane->renewal, RENEW_EVERY_MS);

    /* With nobody ahead and nobody behind, there is nothing to learn or to tell. */
    lane_enter(lane, !claim->older[0] && claim->left_in_queue == 0 ? LANE_READING_GOODS : LANE_TAKING_TURN);
}

static void on_claimed(const struct claim *claim, void *context)
{
    struct lane *lane = context;
    struct pool *pool = lane->worker->pool;

    if (claim->outcome == CLAIM_MADE)
        begin_batch(lane, claim);
    else
        lane_enter(lane, LANE_IDLE);

    if (claim->left_in_queue > 0 || claim->taken_over)
        pool_wake_lane(pool);
    else if (claim->outcome == CLAIM_MADE || claim->outcome == CLAIM_NO_WORK)
        pool_await_intent(pool);
}

static void on_turn(enum turn turn, void *lane)
{
    lane_enter(lane, turn == TURN_KNOWN ? LANE_READING_GOODS : LANE_HANDING_BACK);
}

static void decide_and_write(struct lane *lane)
{
    lane->decided = decide(lane->batch, MAX(lane->slice, 1));
    if (lane->decided == 0) {
        lane_enter(lane, LANE_ACKNOWLEDGING);
    } else if (spares_those_ahead(lane->batch)) {
        lane_enter(lane, LANE_WRITING);
    } else {
        lane_enter(lane, LANE_AWAITING_TURN);
    }
}

static bool has_limits(const struct batch *batch)
{
    FOR_EACH_LOT (lot, batch) {
        if (lot->goods.per_user_limit)
            return true;
    }
    return false;
}

static void on_read(enum store_outcome outcome, void *context)
{
    struct lane *lane = context;

    if (outcome != STORE_DONE)
        fail(lane, outcome);
    else if (lane->state == LANE_READING_GOODS && lane->checks_ids)
        lane_enter(lane, LANE_READING_DECISIONS);
    else if (lane->state != LANE_READING_HOLDINGS && lane->checks_holdings && has_limits(lane->batch))
        lane_enter(lane, LANE_READING_HOLDINGS);
    else
        decide_and_write(lane);
}

/* Halves the write until the entry that PostgreSQL rejects is alone in it. Those before it commit on the way. */
static void isolate_rejected(struct lane *lane)
{
    lane->slice = lane->decided / 2;
    FOR_EACH_ENTRY (entry, lane->batch) {
        if (lane->decided == 1 && entry_awaits_commit(entry))
            entry->fault =
                batch_own(lane->batch, g_strconcat("PostgreSQL rejected it: ", store_failure(lane->store), NULL));
    }
    decide_and_write(lane);
}

static void on_written(enum store_outcome outcome, void *context)
{
    struct lane *lane = context;

    switch (outcome) {
    case STORE_DONE:
        lane->failures = 0;
        outage_end(&lane->worker->postgres_outage, "PostgreSQL takes orders again");
        lane->slice = MIN(2 * lane->decided, lane->widest);
        decide_and_write(lane);
        break;
    case STORE_ALREADY_DECIDED:
    case STORE_OVER_LIMIT:
    case STORE_STALE:
        lane->checks_ids |= outcome == STORE_ALREADY_DECIDED;
        lane->checks_holdings |= outcome == STORE_OVER_LIMIT;
        lane_enter(lane, LANE_TAKING_TURN);
        break;
    case STORE_LOCKED:
        if (lane->failures >= LOCK_TRIES_BEFORE_LOGGING)
            worker_report_failure(lane->worker, lane->store, outcome);
        lane_enter(lane, LANE_AWAITING_LOCK);
        break;
    case STORE_REJECTED:
        isolate_rejected(lane);
        break;
    case STORE_TOO_SLOW:
        lane->slice = lane->widest = lane->decided / 2;
        if (lane->slice)
            decide_and_write(lane);
        else
            fail(lane, outcome);
        break;
    case STORE_UNREACHABLE:
        if (store_timed_out(lane->store))
            lane->worker->pool->takeover_slice = lane->decided / 2;
        fail(lane, outcome);
        break;
    case STORE_NO_SCHEMA:
    case STORE_FAILED:
        fail(lane, outcome);
        break;
    }
}

/* An unconfirmed batch is taken over when its lease lapses, found decided, and acknowledged then. */
static void on_acknowledged(int64_t now_ms, void *context)
{
    struct lane *lane = context;

    if (now_ms > 0)
        monitor_count_batch(lane->worker, lane->batch, now_ms);
    pool_note_settled(lane->worker->pool, lane->batch);
    drop_batch(lane);
    lane->failures = 0;
    lane_enter(lane, LANE_CLAIMING);
}

static void on_handed_back(int64_t unused, void *context)
{
    struct lane *lane = context;

    drop_batch(lane);
    lane_enter(lane, lane->backs_off ? LANE_BACKING_OFF : LANE_CLAIMING);
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
    struct lane *lane = context;

    lane_enter(lane, lane->batch ? LANE_TAKING_TURN : LANE_CONNECTING);
}

static void on_renewed(int64_t unused, void *context)
{
}

/* A lane that is stuck lets its lease lapse, so that it stalls nobody. */
static void on_renewal_due(evutil_socket_t unused, short what, void *context)
{
    struct lane *lane = context;

    if (lane->state != LANE_HANDING_BACK && monotonic_ms() - lane->entered_at_ms <= RENEW_EVERY_MS)
        queue_set_lease(lane->worker->queue, lane->batch, LEASE_MS, on_renewed, NULL);
}

static enum lane_state allowed_state(const struct lane *lane, enum lane_state wanted)
{
    const struct pool *pool = lane->worker->pool;

    /* Stopping finishes a batch that can be finished now, and hands back one that would have to wait. */
    if (pool->stopping && !lane->batch)
        return LANE_STOPPED;
    if (pool->stopping && (wanted == LANE_AWAITING_TURN || wanted == LANE_AWAITING_LOCK))
        return LANE_HANDING_BACK;
    if (wanted == LANE_CLAIMING && !store_is_connected(lane->store))
        return LANE_CONNECTING;
    /* Lanes that claim together go on together, and then Redis and PostgreSQL take turns at being idle. */
    if (wanted == LANE_CLAIMING && pool_is_claiming(pool))
        return LANE_IDLE;
    return wanted;
}

void lane_enter(struct lane *lane, enum lane_state state)
{
    struct worker *worker = lane->worker;

    event_del(lane->timer);
    lane->state = allowed_state(lane, state);
    lane->entered_at_ms = monotonic_ms();

    switch (lane->state) {
    case LANE_CONNECTING:
        store_check_schema(lane->store, on_connected, lane);
        break;
    case LANE_IDLE:
        break;
    case LANE_CLAIMING:
        queue_claim(worker->queue, worker->config->worker.batch_size, on_claimed, lane);
        break;
    case LANE_TAKING_TURN:
        queue_take_turn(worker->queue, lane->batch, on_turn, lane);
        break;
    case LANE_READING_GOODS:
        store_read_goods(lane->store, lane->batch, on_read, lane);
        break;
    case LANE_READING_DECISIONS:
        store_read_decisions(lane->store, lane->batch, on_read, lane);
        break;
    case LANE_READING_HOLDINGS:
        store_read_holdings(lane->store, lane->batch, on_read, lane);
        break;
    case LANE_AWAITING_TURN:
        lane->turn_wait_ms = MIN(2 * lane->turn_wait_ms, LONGEST_TURN_WAIT_MS);
        timer_start(lane->timer, lane->turn_wait_ms);
        break;
    case LANE_WRITING:
        store_write(lane->store, lane->batch, on_written, lane);
        break;
    case LANE_ACKNOWLEDGING:
        queue_acknowledge(worker->queue, lane->batch, on_acknowledged, lane);
        break;
    case LANE_HANDING_BACK:
        queue_set_lease(worker->queue, lane->batch, 0, on_handed_back, lane);
        break;
    case LANE_AWAITING_LOCK:
    case LANE_BACKING_OFF:
        timer_start(lane->timer, backoff_ms(&lane->failures));
        break;
    case LANE_STOPPED:
        pool_note_stopped(worker->pool);
        break;
    }
}

bool lane_init(struct lane *lane, struct worker *worker)
{
    lane->worker = worker;
    lane->state = LANE_IDLE;
    lane->timer = evtimer_new(worker->loop, on_timer, lane);
    lane->renewal = event_new(worker->loop, -1, EV_PERSIST, on_renewal_due, lane);
    lane->store = store_new(worker->loop, &worker->config->postgres);
    return lane->store != NULL;
}

void lane_clear(struct lane *lane)
{
    drop_batch(lane);
    g_clear_pointer(&lane->store, store_free);
    event_free(lane->timer);
    event_free(lane->renewal);
}
