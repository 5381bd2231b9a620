/* batches.h: a lane's side of the queue. A batch stays in Redis, under a lease, until it is acknowledged. */
#pragma once

#include "queue/queue.h"
#include "sale/batch.h"

#define LEASE_MS 3000
#define UNITS_ENDLESS (INT64_MAX / 2) /* what is ahead while an older batch has not posted its demand */

/* Blocks the queue's connection until an intent is waiting, or for 400 ms. The count is 0 if Redis cannot block
 * for now. Nothing leaves the queue, so a connection that is dead or frozen here strands nothing. */
void queue_await_intent(struct queue *queue, queue_count_callback *done, void *context);

struct claim {
    enum {
        CLAIM_MADE,
        CLAIM_NO_WORK,
        CLAIM_PAUSED,
        CLAIM_UNCONFIRMED
    } outcome;
    struct batch *batch;      /* the callback's to free */
    const char *const *older; /* the names of the unacknowledged batches before it; ends with NULL */
    bool taken_over;
    int64_t left_in_queue;
};
typedef void claim_callback(const struct claim *claim, void *context);
void queue_claim(struct queue *queue, int64_t max_entries, claim_callback *done, void *context);

/* These borrow the batch until `done`. */

/* TURN_KNOWN has set each lot's `ahead`. */
enum turn {
    TURN_KNOWN,
    TURN_YIELD,
    TURN_UNCONFIRMED
};
typedef void turn_callback(enum turn turn, void *context);
void queue_take_turn(struct queue *queue, struct batch *batch, turn_callback *done, void *context);

/* Every entry must be faulty, a copy, or committed. The count is Redis's clock, or 0 if another worker had
 * acknowledged the batch. */
void queue_acknowledge(struct queue *queue, struct batch *batch, queue_count_callback *done, void *context);

/* 0 ms hands the batch back. */
void queue_set_lease(struct queue *queue, const struct batch *batch, int lease_ms, queue_count_callback *done,
                     void *context);
