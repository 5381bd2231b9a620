/* pool.h: a worker's lanes, of which one at a time waits for work. */
#pragma once

#include "queue/batches.h"
#include "worker/lane.h"

struct pool {
    struct worker *worker;
    struct lane *lanes;
    int lane_count, running_count;
    struct queue *blocking_queue; /* a second connection, to block on */
    bool is_drained, may_block;   /* as the latest fetch found the queue, and the latest pop found Redis */
    bool has_started, stopping;
    struct event *timer;

    bool wants_entries; /* until a lane finds none */
    struct draw_turn draw_turn;

    /* The write refuses a repeated id or a buyer over a limit anyway, so lanes look for either beforehand only while
     * it has been seen lately. */
    int64_t check_ids_until_ms, check_holdings_until_ms;

    struct catalog latest; /* of the batch that was settled last */
    int64_t quiet_until_ms;
};

/* Logs the cause and returns NULL if the settings are bad. */
struct pool *pool_new(struct worker *worker);
void pool_free(struct pool *pool);

/* Lets the lanes take work. Only the first call does anything. */
void pool_start(struct pool *pool);

/* Has one idle lane fetch, unless one is fetching already. */
void pool_wake_lane(struct pool *pool);

bool pool_is_fetching(const struct pool *pool);

/* Has one lane at a time decide the entries whose turn has come. */
void pool_want_entries(struct pool *pool, struct draw_turn turn);

/* Whether that is wanted, and no lane is at it. */
bool pool_needs_list_lane(const struct pool *pool);

/* If the queue was empty when last seen, this first waits a little for an intent. */
void pool_fetch(struct pool *pool, fetch_callback *done, struct lane *lane);

/* Returns whether another fetch should follow at once. Otherwise a timer brings one. */
bool pool_note_fetch(struct pool *pool, const struct fetch *fetch);

/* Sets what is ahead of a new batch, as a turn would, unless another worker has one of the older batches. */
bool pool_sum_demand(const struct pool *pool, struct batch *batch, const char *const *older);

/* Once every lane has finished or handed back its batch, the heartbeat takes its leave. */
void pool_stop(struct pool *pool);

/* When one connection has gone silent, or met another schema, the others would too. They are closed, so that each
 * lane finds out before it takes a batch. */
void pool_note_failure(struct pool *pool, const struct store *store, enum store_outcome outcome);

/* Compares a batch with those in the lanes that Redis names as older. A lane may also hold one that Redis has lost in a
 * failover, whose entries are back in the queue; that one answers for nothing. */
void pool_mark_copies(const struct pool *pool, struct batch *batch, const char *const *older);

/* From the lanes. */
void pool_note_takeover(struct pool *pool, int queued_count);
void pool_note_settled(struct pool *pool, struct batch *batch); /* takes its catalog */
void pool_note_stopped(struct pool *pool);
