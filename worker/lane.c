#include "worker/lane.h"

#include "core/clock.h"
#include "core/loop.h"
#include "queue/answers.h"
#include "queue/batches.h"
#include "sale/decide.h"
#include "store/facts.h"
#include "store/schema.h"
#include "store/settle.h"
#include "worker/monitor.h"
#include "worker/pool.h"
#include "worker/upkeep.h"

#define LOCK_TRIES_BEFORE_LOGGING 3
#define LONGEST_TURN_WAIT_MS 32
#define REUSE_MS 1000

static void drop_batch(struct lane *lane)
{
    event_del(lane->renewal);
    lane->stale_renewals = lane->renewals_out;
    inquiry_reset(&lane->inquiry);
    g_clear_pointer(&lane->batch, batch_free);
}

static void fail(struct lane *lane, enum store_outcome outcome)
{
    worker_report_failure(lane->worker, lane->store, outcome);
    pool_note_failure(lane->worker->pool, lane->store, outcome);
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
    lane_enter(lane, LANE_FETCHING);
}

static void hold_batch(struct lane *lane, struct batch *batch)
{
    lane->batch = batch;
    lane->write_size = WRITE_SIZE_WHOLE;
    lane->turn_wait_ms = 1;
    lane->backs_off = lane->must_yield = false;
}

static void on_picked(enum store_outcome outcome, void *context)
{
    struct lane *lane = context;

    if (!lane->entry_fetch.batch) {
        lane->worker->pool->wants_entries = false;
        if (outcome == STORE_DONE)
            lane_enter(lane, LANE_FETCHING);
        else
            fail(lane, outcome);
        return;
    }
    hold_batch(lane, g_steal_pointer(&lane->entry_fetch.batch));
    lane->checks_ids = false;
    lane_enter(lane, LANE_READING_SUPPLIES);
}

/* While everybody wins, the write checks all that a reading would tell, so the last batch's will do. What older batches
 * ask of a group takes a new one. */
static bool decide_by_reuse(struct lane *lane)
{
    struct batch *batch = lane->batch;
    const struct catalog *latest = &lane->worker->pool->latest;

    if (batch->catalog.read_ms || lane->checks_ids || lane->checks_holdings ||
        monotonic_ms() > latest->read_ms + REUSE_MS || (batch->older_count && g_hash_table_size(latest->groups)) ||
        !catalog_reuse(&batch->catalog, latest))
        return false;
    lane->write_size.last = decide(batch, lane->write_size.limit);
    return lane->write_size.last && only_takes_units(batch) && spares_those_ahead(batch);
}

static void on_turn(enum turn turn, void *lane)
{
    if (turn == TURN_KNOWN)
        lane_enter(lane, decide_by_reuse(lane) ? LANE_WRITING : LANE_READING_SUPPLIES);
    else
        lane_enter(lane, LANE_HANDING_BACK);
}

static void begin_batch(struct lane *lane, const struct fetch *fetch)
{
    struct pool *pool = lane->worker->pool;

    lane->checks_ids = fetch->taken_over || monotonic_ms() < pool->check_ids_until_ms;
    if (fetch->taken_over)
        pool_note_takeover(pool, fetch->batch->queued_count);
    else if (lane->checks_ids)
        pool_mark_copies(pool, fetch->batch, fetch->older);
    hold_batch(lane, fetch->batch);
    lane->checks_holdings = monotonic_ms() < pool->check_holdings_until_ms;
    timer_start(lane->renewal, RENEW_LEASE_EVERY_MS);

    if (!pool_sum_demand(pool, lane->batch, fetch->older)) {
        lane_enter(lane, LANE_TAKING_TURN);
        return;
    }
    if (lane->batch->older_count || fetch->left_in_queue) /* or else nobody is likely to ask */
        queue_post_demand(lane->worker->queue, lane->batch);
    on_turn(TURN_KNOWN, lane);
}

static void on_fetched(const struct fetch *fetch, void *context)
{
    struct lane *lane = context;
    struct pool *pool = lane->worker->pool;
    bool fetches_again = pool_note_fetch(pool, fetch);

    if (fetch->outcome == FETCH_MADE)
        begin_batch(lane, fetch);
    else
        lane_enter(lane, LANE_IDLE);
    if (fetches_again)
        pool_wake_lane(pool);
}

/* This lane may be the only one, so it puts the batch down. */
static void give_way_to_entries(struct lane *lane)
{
    lane->backs_off = !lane_has_entries(lane);
    upkeep_hasten(lane->worker->upkeep);
    lane_enter(lane, LANE_HANDING_BACK);
}

static void decide_and_write(struct lane *lane)
{
    lane->write_size.last = decide(lane->batch, lane->write_size.limit);
    if (lane->write_size.last == 0)
        lane_enter(lane, LANE_ACKNOWLEDGING);
    else
        lane_enter(lane, spares_those_ahead(lane->batch) ? LANE_WRITING : LANE_AWAITING_TURN);
}

/* The write finds a buyer who would pass a limit or enter twice, but not one who is at a limit and would only enter. */
static bool needs_holdings(const struct lane *lane)
{
    bool has_limits = false, may_enter = false;

    FOR_EACH_SUPPLY (supply, &lane->batch->catalog) {
        has_limits |= supply->per_user_limit > 0;
        may_enter |= takes_entries(supply);
    }
    if (lane_has_entries(lane))
        return has_limits;
    return lane->checks_holdings ? has_limits || may_enter : has_limits && may_enter;
}

/* With more units than they were picked by, entries that were passed over might fit, and go first. */
static bool is_still_picked(const struct batch *batch)
{
    FOR_EACH_SUPPLY (goods, &batch->catalog) {
        if (batch->source == SOURCE_STANDBY && !goods->is_group && units_available(goods) > goods->picked_at)
            return false;
    }
    return true;
}

static bool has_open_entries(const struct batch *batch)
{
    FOR_EACH_DECISION (decision, batch) {
        if (is_open_entry(decision))
            return true;
    }
    return false;
}

static void on_read(enum store_outcome outcome, void *context)
{
    struct lane *lane = context;

    if (outcome != STORE_DONE)
        fail(lane, outcome);
    else if (!is_still_picked(lane->batch))
        lane_enter(lane, LANE_HANDING_BACK);
    else if (lane->state == LANE_READING_SUPPLIES && lane->checks_ids)
        lane_enter(lane, LANE_READING_DECISIONS);
    else if (lane->state == LANE_READING_DECISIONS && has_open_entries(lane->batch))
        lane_enter(lane, LANE_FOLLOWING);
    else if (lane->state != LANE_READING_HOLDINGS && needs_holdings(lane))
        lane_enter(lane, LANE_READING_HOLDINGS);
    else
        decide_and_write(lane);
}

static void on_finding(enum finding finding, void *context)
{
    struct lane *lane = context;

    switch (finding) {
    case FINDING_GO_ON:
        decide_and_write(lane);
        break;
    case FINDING_WAIT:
        lane_enter(lane, LANE_AWAITING_RETRY);
        break;
    case FINDING_FAILED:
        fail(lane, lane->inquiry.outcome);
        break;
    }
}

static void on_written(enum store_outcome outcome, void *context)
{
    struct lane *lane = context;

    switch (outcome) {
    case STORE_DONE:
        lane->failures = 0;
        outage_end(&lane->worker->postgres_outage, "PostgreSQL takes orders again");
        write_size_after_commit(&lane->write_size);
        if (lane->batch->source == SOURCE_STANDBY)
            lane_enter(lane, LANE_ACKNOWLEDGING); /* the rest were picked by units that have changed */
        else
            decide_and_write(lane);
        break;
    case STORE_LISTS_FIRST:
        if (lane->failures >= LOCK_TRIES_BEFORE_LOGGING)
            worker_report_failure(lane->worker, lane->store, outcome);
        give_way_to_entries(lane);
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
        lane_enter(lane, LANE_AWAITING_RETRY);
        break;
    case STORE_REJECTED:
    case STORE_PERHAPS_REJECTED:
    case STORE_AT_A_LIMIT:
        if (!lane->checks_ids && !lane_has_entries(lane)) { /* the rejection may hide that an id is already decided */
            lane->checks_ids = true;
            lane_enter(lane, LANE_TAKING_TURN);
            break;
        }
        lane->rejection = outcome;
        write_size_after_rejection(&lane->write_size);
        if (lane->write_size.last == 1)
            lane_enter(lane, LANE_INQUIRING);
        else
            decide_and_write(lane);
        break;
    case STORE_TOO_SLOW:
        if (write_size_after_timeout(&lane->write_size))
            decide_and_write(lane);
        else
            fail(lane, outcome);
        break;
    case STORE_UNREACHABLE:
    case STORE_NO_SCHEMA:
    case STORE_WRONG_DATABASE:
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
    lane_enter(lane, LANE_FETCHING);
}

static void on_handed_back(int64_t unused, void *context)
{
    struct lane *lane = context;

    drop_batch(lane);
    lane->worker->pool->is_drained = false; /* a batch is there to be taken over, so the next fetch must not wait */
    lane_enter(lane, lane->backs_off ? LANE_BACKING_OFF : LANE_FETCHING);
}

/* Whatever is left undecided is picked again. */
static void put_entries_down(struct lane *lane)
{
    FOR_EACH_DECISION (decision, lane->batch)
        lane->worker->counts.decisions[decision->reply.status] += decision->is_committed;
    upkeep_hasten(lane->worker->upkeep);
    lane->had_entries = true;
    on_handed_back(0, lane);
    pool_wake_lane(lane->worker->pool);
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
    struct lane *lane = context;

    lane_enter(lane, lane->batch ? LANE_TAKING_TURN : LANE_CONNECTING);
}

static void on_renewed(int64_t may_go_on, void *context)
{
    struct lane *lane = context;

    lane->renewals_out--;
    if (lane->stale_renewals)
        lane->stale_renewals--;
    else if (may_go_on != 1)
        lane->must_yield = true;
}

/* Every wait for PostgreSQL has a deadline, so the lease can last as long as a write may still commit. */
static void on_renewal_due(evutil_socket_t unused, short what, void *context)
{
    struct lane *lane = context;

    if (lane->state != LANE_HANDING_BACK) {
        lane->renewals_out++;
        queue_renew_lease(lane->worker->queue, lane->batch, on_renewed, lane);
    }
}

/* Entries have no turn and no lease. After a write that was stale or met a lock they are picked afresh, since no other
 * lane serves the other lists meanwhile. Only an inquiry keeps them through a wait. */
static enum lane_state state_for_entries(enum lane_state present, enum lane_state wanted)
{
    bool tries_again = wanted == LANE_TAKING_TURN || wanted == LANE_AWAITING_RETRY;

    if (wanted == LANE_ACKNOWLEDGING || wanted == LANE_HANDING_BACK || (tries_again && present == LANE_WRITING))
        return LANE_PUTTING_DOWN;
    return wanted == LANE_TAKING_TURN ? LANE_READING_SUPPLIES : wanted;
}

static enum lane_state allowed_state(const struct lane *lane, enum lane_state wanted)
{
    const struct pool *pool = lane->worker->pool;

    /* Stopping finishes a batch that can be finished now, and hands back one that would have to wait. */
    if (pool->stopping && !lane->batch)
        return LANE_STOPPED;
    if ((pool->stopping && (lane_is_waiting(wanted) || wanted == LANE_INQUIRING)) ||
        (lane->must_yield && wanted == LANE_WRITING))
        wanted = LANE_HANDING_BACK;
    if (lane_has_entries(lane))
        return state_for_entries(lane->state, wanted);
    if (wanted == LANE_FETCHING && !store_is_connected(lane->store))
        return LANE_CONNECTING;
    if ((wanted == LANE_IDLE || (wanted == LANE_FETCHING && (!lane->had_entries || pool_is_fetching(pool)))) &&
        pool_needs_list_lane(pool))
        return LANE_PICKING;
    /* Lanes that fetch together go on together, and then Redis and PostgreSQL take turns at being idle. */
    if (wanted == LANE_FETCHING && pool_is_fetching(pool))
        return LANE_IDLE;
    return wanted;
}

void lane_enter(struct lane *lane, enum lane_state state)
{
    struct worker *worker = lane->worker;

    event_del(lane->timer);
    lane->state = allowed_state(lane, state);

    switch (lane->state) {
    case LANE_CONNECTING:
        store_identify(lane->store, NULL, on_connected, lane);
        break;
    case LANE_IDLE:
        break;
    case LANE_PICKING:
        lane->entry_fetch = (struct entry_fetch){ worker->config->queue.name, worker->pool->draw_turn, NULL };
        worker->pool->draw_turn.ready = (struct cutoff){ 0 };
        store_fetch_entries(lane->store, &lane->entry_fetch, on_picked, lane);
        break;
    case LANE_FETCHING:
        lane->had_entries = false;
        pool_fetch(worker->pool, on_fetched, lane);
        break;
    case LANE_TAKING_TURN:
        queue_take_turn(worker->queue, lane->batch, on_turn, lane);
        break;
    case LANE_READING_SUPPLIES:
        store_read_supplies(lane->store, lane->batch, on_read, lane);
        break;
    case LANE_READING_DECISIONS:
        store_read_decisions(lane->store, lane->batch, on_read, lane);
        break;
    case LANE_FOLLOWING:
        store_follow_entries(lane->store, lane->batch, on_read, lane);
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
    case LANE_INQUIRING:
        inquiry_open(&lane->inquiry, lane->batch, lane->rejection);
        break;
    case LANE_ACKNOWLEDGING:
        queue_acknowledge(worker->queue, lane->batch, on_acknowledged, lane);
        break;
    case LANE_HANDING_BACK:
        queue_hand_back(worker->queue, lane->batch, on_handed_back, lane);
        break;
    case LANE_PUTTING_DOWN:
        put_entries_down(lane);
        break;
    case LANE_AWAITING_RETRY:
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
    lane->store = worker_new_store(worker);
    inquiry_init(&lane->inquiry, worker, lane->store, on_finding, lane);
    return lane->store != NULL;
}

void lane_clear(struct lane *lane)
{
    drop_batch(lane);
    inquiry_clear(&lane->inquiry);
    g_clear_pointer(&lane->store, store_free);
    event_free(lane->timer);
    event_free(lane->renewal);
}
