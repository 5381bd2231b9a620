/* lane.h: settles one batch at a time, on a PostgreSQL connection of its own.
 *
 *   CONNECTING ─▶ FETCHING ─▶ TAKING_TURN ─▶ READING_* ─▶ (decide) ─▶ WRITING ─▶ ACKNOWLEDGING ─▶ FETCHING
 *       ▲          ▲    │      ▲   ▲   │                   │    ▲       │ │ │
 *       │          └ IDLE      │   └───┼── AWAITING_TURN ◀─┘    │       │ │ └─ rejected ─▶ INQUIRING
 *       │                      │       │                        └───────┼─┼───────────────────┘ │
 *       │                      ├───────┼──────────── stale ─────────────┘ locked                │ outage
 *       │                      └───────┼───────── AWAITING_RETRY ◀────────┴─────────────────────┘
 *   BACKING_OFF ◀─ HANDING_BACK ◀──────┴─ paused, taken over, or any failure of PostgreSQL
 *
 * A new batch passes over TAKING_TURN if this worker has all the older ones, and over READING_* if the last reading
 * will do. In place of FETCHING a lane may go to PICKING, for a batch of entries. That has no turn and no lease, so it
 * ends in PUTTING_DOWN, and upkeep tells Redis what becomes of it.
 *
 * If the process dies in any state, the batch's lease lapses and another lane settles it to the same decisions. */
#pragma once

#include "store/lists.h"
#include "worker/inquiry.h"
#include "worker/write_size.h"

/* Each state names what it waits for. */
enum lane_state {
    LANE_CONNECTING,        /* PostgreSQL, to show that it is writable and has our schema */
    LANE_IDLE,              /* the pool, to say that it is the one to fetch */
    LANE_FETCHING,          /* Redis, for a batch; a little longer if the queue was empty */
    LANE_PICKING,           /* PostgreSQL, for a batch of entries */
    LANE_TAKING_TURN,       /* Redis, for the units ahead of it */
    LANE_READING_SUPPLIES,  /* PostgreSQL, for goods and groups */
    LANE_READING_DECISIONS, /* PostgreSQL, for ids that are already decided */
    LANE_FOLLOWING,         /* PostgreSQL, to note that this queue awaits those of them that are open */
    LANE_READING_HOLDINGS,  /* PostgreSQL, for what buyers hold under a limit */
    LANE_AWAITING_TURN,     /* a timer, or another lane: older batches need the units */
    LANE_AWAITING_RETRY,    /* a timer: someone holds a row, or PostgreSQL rejects everybody */
    LANE_WRITING,           /* PostgreSQL, for the commit */
    LANE_INQUIRING,         /* both servers, for why one decision was rejected */
    LANE_ACKNOWLEDGING,     /* Redis, to publish the decisions and forget the batch */
    LANE_HANDING_BACK,      /* Redis, to end the lease */
    LANE_PUTTING_DOWN,      /* nothing: it stands for both of those, for a batch of entries */
    LANE_BACKING_OFF,       /* a timer, after a failure */
    LANE_STOPPED,
};

struct lane {
    struct worker *worker;
    struct store *store;
    enum lane_state state;
    struct event *timer, *renewal;
    int failures, turn_wait_ms;
    int renewals_out, stale_renewals; /* unanswered: in all, and for batches that it no longer has */

    struct entry_fetch entry_fetch;
    bool had_entries; /* in its last batch, so the queue goes next */

    struct batch *batch;
    bool checks_ids, checks_holdings; /* see struct pool */
    bool must_yield;                  /* before its next write */
    bool backs_off;                   /* once the batch is handed back */
    enum store_outcome rejection;     /* of the latest write */
    struct write_size write_size;
    struct inquiry inquiry;
};

/* Returns false, having logged the cause, if the PostgreSQL settings are bad. */
bool lane_init(struct lane *lane, struct worker *worker);
void lane_clear(struct lane *lane);

/* The only function that changes `state`. It starts what the state waits for. */
void lane_enter(struct lane *lane, enum lane_state state);

/* Whether it holds a batch and waits for nothing but a timer. */
static inline bool lane_is_waiting(enum lane_state state)
{
    return state == LANE_AWAITING_TURN || state == LANE_AWAITING_RETRY;
}

static inline bool lane_has_entries(const struct lane *lane)
{
    return lane->batch && lane->batch->source != SOURCE_QUEUE;
}
