#include "worker/upkeep.h"

#include "core/clock.h"
#include "core/loop.h"
#include "queue/upkeep.h"
#include "store/facts.h"
#include "store/schema.h"
#include "store/upkeep.h"
#include "worker/heartbeat.h"
#include "worker/list_chores.h"
#include "worker/pool.h"
#include "worker/upkeep_watch.h"
#include "worker/write_size.h"

#define ROUND_MS 400         /* so that a change to goods reaches the gate well within a second */
#define EXPIRY_CALM_MS 10000 /* without a refusal, before we say that orders expire again */
#define EXPIRY_STEP_WHOLE ((struct write_size){ .limit = 2000 })

/* A round goes through them in this order, passing over those that are not due. Each names what it waits for. */
enum chore {
    CHORE_CONNECT,      /* PostgreSQL, to show which database it is; only until it has */
    CHORE_PROBE,        /* PostgreSQL, to show that it takes writes */
    CHORE_CHECK_IN,     /* Redis, to confirm the binding, and say how far the gate has got */
    CHORE_READ_WINNERS, /* PostgreSQL, for one page; only while the gate has forgotten some */
    CHORE_RECALL,       /* Redis, to take that page */
    CHORE_READ_CHANGES, /* PostgreSQL, for one page of goods and groups */
    CHORE_PUBLISH,      /* Redis, to take that page */
    CHORE_TEND_LISTS,   /* both, for draws and standby lists */
    CHORE_STOP_CLOCK,   /* PostgreSQL, to hear of the queue's stoppages, if it has had any */
    CHORE_EXPIRE,       /* PostgreSQL, for one step */
    CHORE_DATE_FULL,    /* PostgreSQL, for when its disk last took a write; only if it has just refused one */
    CHORE_REST,         /* a timer */
};

struct upkeep {
    struct worker *worker;
    struct store *store;
    struct event *timer;
    int64_t round_ends_ms;
    bool hurries; /* to the next round */

    enum chore chore;
    int64_t chore_began_ms, usual_ms[CHORE_REST];
    struct watch watch;
    int64_t batches_seen;

    struct gate_progress progress;
    struct winners winners;
    struct changes changes;
    struct list_chores lists;
    struct expiry_step expiry;
    struct write_size expiry_size;
    struct outage expiry_outage;
    int64_t expiry_failed_ms;
};

static void begin(struct upkeep *upkeep, enum chore chore);

/* Every call on PostgreSQL ends here. Returns whether it shows that nobody can write. */
static bool watch_call(struct upkeep *upkeep, enum store_outcome outcome, bool may_be_slow)
{
    bool is_down = outcome == STORE_UNREACHABLE || (outcome == STORE_AT_A_LIMIT && upkeep->chore == CHORE_PROBE);

    if (is_down)
        watch_note_down(&upkeep->watch);
    else
        watch_note_answer(&upkeep->watch, upkeep->chore_began_ms,
                          outcome == STORE_DONE && !may_be_slow ? &upkeep->usual_ms[upkeep->chore] : NULL);
    return is_down;
}

/* Returns whether the call succeeded. */
static bool note_outcome(struct upkeep *upkeep, enum store_outcome outcome)
{
    struct worker *worker = upkeep->worker;
    bool is_down = watch_call(upkeep, outcome, false);

    worker->postgres_up = outcome == STORE_DONE;
    if (outcome != STORE_DONE) {
        /* While PostgreSQL is down, nobody can give a unit back either. But it may only be closed to us. */
        worker->may_vouch = is_down && !store_met_silence(upkeep->store) && !store_is_login_refused(upkeep->store) &&
                            !upkeep->progress.is_cut_off;
        worker_report_failure(worker, upkeep->store, outcome);
        pool_note_failure(worker->pool, upkeep->store, outcome);
    }
    return outcome == STORE_DONE;
}

static void on_connected(enum store_outcome outcome, void *context)
{
    struct upkeep *upkeep = context;

    upkeep->worker->queue->database_id = upkeep->worker->database_id;
    begin(upkeep, note_outcome(upkeep, outcome) ? CHORE_PROBE : CHORE_REST);
}

static void on_probed(enum store_outcome outcome, void *context)
{
    struct upkeep *upkeep = context;
    struct worker *worker = upkeep->worker;

    worker->may_vouch &= worker->postgres_up; /* after a failure, not until the goods have been read */
    if (note_outcome(upkeep, outcome))
        watch_note_up(&upkeep->watch);
    if (upkeep->batches_seen != worker->counts.batches)
        watch_note_write(&upkeep->watch);
    upkeep->batches_seen = worker->counts.batches;
    begin(upkeep, CHORE_CHECK_IN);
}

static void on_checked_in(int64_t is_bound, void *context)
{
    struct upkeep *upkeep = context;

    if (is_bound == 0) {
        worker_give_up_binding(upkeep->worker);
        return;
    }
    if (is_bound == 1) {
        if (!upkeep->worker->is_bound)
            heartbeat_announce(upkeep->worker->heartbeat);
        upkeep->worker->is_bound = true;
        upkeep->worker->may_vouch &= !upkeep->progress.is_cut_off;
        watch_note_told(&upkeep->watch);
    }
    changes_clear(&upkeep->changes);
    changes_init(&upkeep->changes);
    upkeep->winners.after = upkeep->progress.recalled;
    begin(upkeep, is_bound == 1 && upkeep->worker->postgres_up ? CHORE_READ_WINNERS : CHORE_REST);
}

static void on_winners(enum store_outcome outcome, void *upkeep)
{
    begin(upkeep, note_outcome(upkeep, outcome) ? CHORE_RECALL : CHORE_REST);
}

static void on_recalled(int64_t was_needed, void *context)
{
    struct upkeep *upkeep = context;
    bool has_more = was_needed == 1 && upkeep->winners.has_more;

    upkeep->winners.after = upkeep->winners.last;
    begin(upkeep, has_more && monotonic_ms() < upkeep->round_ends_ms ? CHORE_READ_WINNERS : CHORE_READ_CHANGES);
}

static void on_changes(enum store_outcome outcome, void *context)
{
    struct upkeep *upkeep = context;
    struct worker *worker = upkeep->worker;

    worker->may_vouch = outcome == STORE_DONE;
    if (outcome == STORE_DONE && !worker->status.depth && !worker->status.in_flight)
        outage_end(&worker->postgres_outage, "PostgreSQL answers again");
    begin(upkeep, note_outcome(upkeep, outcome) ? CHORE_PUBLISH : CHORE_REST);
}

static void on_published(int64_t needs_all, void *context)
{
    struct upkeep *upkeep = context;

    upkeep->hurries |= needs_all == 1;
    begin(upkeep, needs_all == 0 && changes_continue(&upkeep->changes) ? CHORE_READ_CHANGES : CHORE_TEND_LISTS);
}

static void on_lists_tended(enum store_outcome outcome, void *context)
{
    struct upkeep *upkeep = context;

    upkeep->hurries |= upkeep->lists.untold.decided != NULL;
    if (outcome == STORE_LOCKED) /* by a commit that waits for a standby, say */
        worker_report_failure(upkeep->worker, upkeep->store, outcome);
    begin(upkeep, outcome == STORE_LOCKED || note_outcome(upkeep, outcome) ? CHORE_STOP_CLOCK : CHORE_REST);
}

/* Whatever else keeps orders from expiring, PostgreSQL is still up, and the gate must not go stale over it. */
static void note_expiry_failure(struct upkeep *upkeep, enum store_outcome outcome, const char *cause)
{
    upkeep->expiry_failed_ms = monotonic_ms();
    if (outcome == STORE_UNREACHABLE) {
        note_outcome(upkeep, outcome);
        return;
    }
    watch_call(upkeep, outcome, true);
    if (store_is_full(upkeep->store))
        watch_note_full(&upkeep->watch);
    outage_report(&upkeep->expiry_outage, "could not expire orders: %s", cause);
}

static void on_clock_stopped(enum store_outcome outcome, void *context)
{
    struct upkeep *upkeep = context;

    if (outcome == STORE_DONE)
        watch_call(upkeep, outcome, false);
    else
        note_expiry_failure(upkeep, outcome, store_failure(upkeep->store));
    begin(upkeep, outcome == STORE_DONE ? CHORE_EXPIRE : CHORE_DATE_FULL);
}

static void note_expiry_success(struct upkeep *upkeep)
{
    bool has_written = upkeep->expiry.expired || upkeep->expiry.has_more;

    watch_call(upkeep, STORE_DONE, has_written);
    if (has_written)
        watch_note_write(&upkeep->watch);
    if (monotonic_ms() - upkeep->expiry_failed_ms > EXPIRY_CALM_MS) {
        outage_end(&upkeep->expiry_outage, "orders expire again");
        if (upkeep->expiry.is_caught_up)
            upkeep->expiry_size = EXPIRY_STEP_WHOLE;
    }
}

static void on_expired(enum store_outcome outcome, void *context)
{
    struct upkeep *upkeep = context;

    if (outcome != STORE_DONE || *upkeep->expiry.refusal)
        note_expiry_failure(upkeep, outcome,
                            outcome == STORE_DONE ? upkeep->expiry.refusal : store_failure(upkeep->store));
    else
        note_expiry_success(upkeep);
    if (outcome == STORE_TOO_SLOW)
        upkeep->hurries |= write_size_after_timeout(&upkeep->expiry_size);
    upkeep->worker->counts.expired += upkeep->expiry.expired;
    upkeep->hurries |= upkeep->expiry.has_more;
    begin(upkeep, CHORE_DATE_FULL);
}

static void on_full_dated(enum store_outcome outcome, void *upkeep)
{
    watch_call(upkeep, outcome, true);
    begin(upkeep, CHORE_REST);
}

static bool is_due(const struct upkeep *upkeep, enum chore chore)
{
    switch (chore) {
    case CHORE_CONNECT:
        return !upkeep->worker->database_id;
    case CHORE_READ_WINNERS:
    case CHORE_RECALL:
        return upkeep->progress.wants_winners;
    case CHORE_STOP_CLOCK:
        return upkeep->progress.stoppages.count > 0;
    case CHORE_EXPIRE:
        return !watch_has_news(&upkeep->watch);
    case CHORE_DATE_FULL:
        return upkeep->watch.seen.full.ended_ms != 0;
    case CHORE_PROBE:
    case CHORE_CHECK_IN:
    case CHORE_READ_CHANGES:
    case CHORE_PUBLISH:
    case CHORE_TEND_LISTS:
    case CHORE_REST:
        break;
    }
    return true;
}

static void begin(struct upkeep *upkeep, enum chore chore)
{
    struct worker *worker = upkeep->worker;
    struct winners *winners = &upkeep->winners;

    while (!is_due(upkeep, chore))
        chore++;
    upkeep->chore = chore;
    upkeep->chore_began_ms = monotonic_ms();

    switch (chore) {
    case CHORE_CONNECT:
        store_identify(upkeep->store, &worker->database_id, on_connected, upkeep);
        break;
    case CHORE_PROBE:
        store_probe(upkeep->store, on_probed, upkeep);
        break;
    case CHORE_CHECK_IN:
        queue_check_in(worker->queue, &upkeep->watch.seen, &upkeep->progress, on_checked_in, upkeep);
        break;
    case CHORE_READ_WINNERS:
        store_read_winners(upkeep->store, winners, on_winners, upkeep);
        break;
    case CHORE_RECALL:
        queue_recall_winners(worker->queue, &upkeep->progress.history, winners->after,
                             winners->has_more ? winners->last : RECALLED_ALL, winners->intent_ids, on_recalled,
                             upkeep);
        break;
    case CHORE_READ_CHANGES:
        store_read_changes(upkeep->store, upkeep->progress.epoch, upkeep->progress.bookmark, &upkeep->changes,
                           on_changes, upkeep);
        break;
    case CHORE_PUBLISH:
        queue_publish(worker->queue, &upkeep->progress, &upkeep->changes, on_published, upkeep);
        break;
    case CHORE_TEND_LISTS:
        list_chores_run(&upkeep->lists, upkeep->changes.read_at_us, upkeep->round_ends_ms);
        break;
    case CHORE_STOP_CLOCK:
        store_note_stoppages(upkeep->store, worker->config->queue.name, &upkeep->progress.stoppages, on_clock_stopped,
                             upkeep);
        break;
    case CHORE_EXPIRE:
        upkeep->expiry_size.last = upkeep->expiry_size.limit;
        store_expire(upkeep->store, upkeep->expiry_size.limit, upkeep->changes.read_at_us, &upkeep->expiry, on_expired,
                     upkeep);
        break;
    case CHORE_DATE_FULL:
        store_narrow_to_last_write(upkeep->store, &upkeep->watch.seen.full, on_full_dated, upkeep);
        break;
    case CHORE_REST:
        if (worker->is_bound)
            pool_start(worker->pool);
        timer_start(upkeep->timer, upkeep->hurries ? 0 : MAX(upkeep->round_ends_ms - monotonic_ms(), 0));
        break;
    }
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
    struct upkeep *upkeep = context;

    upkeep->round_ends_ms = monotonic_ms() + ROUND_MS;
    upkeep->hurries = false;
    begin(upkeep, CHORE_CONNECT);
}

void upkeep_hasten(struct upkeep *upkeep)
{
    upkeep->hurries = true;
    if (evtimer_pending(upkeep->timer, NULL))
        timer_start(upkeep->timer, 0);
}

struct upkeep *upkeep_new(struct worker *worker)
{
    struct store *store = worker_new_store(worker);

    if (!store)
        return NULL;

    struct upkeep *upkeep = g_new0(struct upkeep, 1);
    upkeep->worker = worker;
    upkeep->store = store;
    watch_init(&upkeep->watch);
    upkeep->expiry_size = EXPIRY_STEP_WHOLE;
    upkeep->winners.intent_ids = g_ptr_array_new_with_free_func(g_free);
    changes_init(&upkeep->changes);
    upkeep->lists = (struct list_chores){ worker, store, &upkeep->progress, on_lists_tended, .context = upkeep };
    upkeep->timer = evtimer_new(worker->loop, on_timer, upkeep);
    timer_start(upkeep->timer, 0);
    return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
    store_free(upkeep->store);
    event_free(upkeep->timer);
    gate_progress_clear(&upkeep->progress);
    g_ptr_array_unref(upkeep->winners.intent_ids);
    changes_clear(&upkeep->changes);
    list_chores_clear(&upkeep->lists);
    g_free(upkeep);
}
