/* lane.h: settles one batch at a time, on a PostgreSQL connection of its own.
 *
 * If the process dies in any state, the batch's lease lapses and another lane settles it to the same decisions. */
#pragma once

#include "sale/batch.h"
#include "worker/worker.h"

/* Each state names what it waits for. */
enum lane_state {
    LANE_CONNECTING,        /* PostgreSQL, to show that it is writable and has our schema */
    LANE_IDLE,              /* the pool, to say that there may be work */
    LANE_CLAIMING,          /* Redis, for a batch */
    LANE_TAKING_TURN,       /* Redis, for the units ahead of it */
    LANE_READING_GOODS,     /* PostgreSQL, for stock and terms */
    LANE_READING_DECISIONS, /* PostgreSQL, for ids that are already decided */
    LANE_READING_HOLDINGS,  /* PostgreSQL, for what buyers hold under a limit */
    LANE_AWAITING_TURN,     /* a timer, or another lane: older batches need the stock */
    LANE_AWAITING_LOCK,     /* a timer: someone holds a row */
    LANE_WRITING,           /* PostgreSQL, for the commit */
    LANE_ACKNOWLEDGING,     /* Redis, to publish the decisions and forget the batch */
    LANE_HANDING_BACK,      /* Redis, to end the lease */
    LANE_BACKING_OFF,       /* a timer, after a failure */
    LANE_STOPPED,
};

struct lane {
    struct worker *worker;
    struct store *store;
    enum lane_state state;
    int64_t entered_at_ms;
    struct event *timer, *renewal;
    int failures, turn_wait_ms;
    bool backs_off; /* once the batch is handed back */

    struct batch *batch;
    bool checks_ids, checks_holdings; /* see struct pool */
    int slice;                        /* the most decisions in one write; it narrows when one is rejected or too slow */
    int widest;                       /* that the slice may grow back to */
    int decided;                      /* in the write under way */
};

/* Returns false, having logged the cause, if the PostgreSQL settings are bad. */
bool lane_init(struct lane *lane, struct worker *worker);
void lane_clear(struct lane *lane);

/* The only function that changes `state`. It starts what the state waits for. */
void lane_enter(struct lane *lane, enum lane_state state);
