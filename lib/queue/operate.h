/* operate.h: what an operator sees of the queue, and does to it. */
#pragma once

#include "queue/queue.h"
#include "sale/reply.h"

struct live_worker {
    const char *name;
    int64_t seen_ms_ago;
};

struct queue_status {
    int64_t now_ms, depth, in_flight, dead_letters;
    int64_t batches_in_hand; /* under a lease that has not lapsed */
    int64_t oldest_ms;      /* the age of the oldest unanswered intent; negative if there is none, or it has no stamp */
    int64_t answered, rate; /* entries answered by workers: ever, and in the last second */
    bool paused;
    int64_t counters[COUNTED_STATUS_COUNT];
    int worker_count;
    const struct live_worker *workers;
};

/* `status` is borrowed, and NULL if Redis did not answer. */
typedef void status_callback(const struct queue_status *status, void *context);
void queue_read_status(struct queue *queue, status_callback *done, void *context);

/* The count is 1 if that was a change. */
void queue_set_paused(struct queue *queue, bool paused, queue_count_callback *done, void *context);

struct dead_letter {
    const char *id, *reason;
    struct span payload; /* any bytes */
};

/* One page of dead letters, oldest first, after the id `after` (NULL for the start). `letters` is borrowed. The count
 * is 0 at the end, or QUEUE_UNCONFIRMED. */
typedef void dead_letters_callback(const struct dead_letter *letters, int count, void *context);
void queue_list_dead(struct queue *queue, const char *after, dead_letters_callback *done, void *context);

/* Drops a bounded number of the dead letters from id `first` to id `last`, and with `retry` pushes them to the back of
 * the queue. Ids are stream ids, which start with Unix milliseconds; "-" is before all. Repeat until the count is 0. */
void queue_take_dead(struct queue *queue, const char *first, const char *last, bool retry, queue_count_callback *done,
                     void *context);
