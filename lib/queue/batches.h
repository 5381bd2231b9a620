/* batches.h: a lane's side of the queue. A batch stays in Redis, under a lease, until it is acknowledged. */
#pragma once

#include "queue/queue.h"
#include "sale/batch.h"

#define RENEW_LEASE_EVERY_MS 1000 /* a third of LEASE_MS in prelude.lua */

struct fetch {
    enum {
        FETCH_MADE,
        FETCH_NO_WORK,
        FETCH_PAUSED,
        FETCH_UNCONFIRMED
    } outcome;
    struct batch *batch;      /* the callback's to free */
    const char *const *older; /* the names of the unacknowledged batches before it; ends with NULL */
    bool taken_over;
    int64_t left_in_queue;
};
typedef void fetch_callback(const struct fetch *fetch, void *context);
void queue_fetch(struct queue *queue, int64_t max_intents, fetch_callback *done, void *context);

/* Holds up the connection's later calls until an intent is waiting, or for 0.1 to 0.2 s. A fetch among them then runs
 * in the same turn of Redis's loop as the push, and shares its sync. The count is 0 if Redis cannot block for now. */
void queue_await_intent(struct queue *queue, queue_count_callback *done, void *context);

/* Tells younger batches what this one asks for, as taking a turn does. */
void queue_post_demand(struct queue *queue, const struct batch *batch);

/* These borrow the batch until `done`. */

/* TURN_KNOWN has set what is ahead of it. */
enum turn {
    TURN_KNOWN,
    TURN_YIELD,
    TURN_UNCONFIRMED
};
typedef void turn_callback(enum turn turn, void *context);
void queue_take_turn(struct queue *queue, struct batch *batch, turn_callback *done, void *context);

/* The count is 0 if the batch should be put down, being another lane's by now, or the queue paused. */
void queue_renew_lease(struct queue *queue, const struct batch *batch, queue_count_callback *done, void *context);
void queue_hand_back(struct queue *queue, const struct batch *batch, queue_count_callback *done, void *context);

/* A copy of some of the intents behind the batch, after the first `offset`. It is the callback's to free, and is NULL
 * at the end of the queue or if Redis did not confirm; `next_offset` is then 0 or QUEUE_UNCONFIRMED. */
typedef void peek_callback(struct batch *later, int64_t next_offset, void *context);
void queue_peek(struct queue *queue, const struct batch *batch, int64_t offset, peek_callback *done, void *context);

/* Adds `buyers` (or NULL) to those whom PostgreSQL has rejected since the last order, and tells them all, or NULL if
 * Redis did not confirm. `outage` is PostgreSQL's message if it is thought to reject everybody, or else NULL. */
void queue_note_suspects(struct queue *queue, const char *const *buyers, const char *outage, queue_texts_callback *done,
                         void *context);
