/* operate.h: what an operator sees of the queue, and does to it. */
#pragma once

#include "queue/queue.h"
#include "sale/reply.h"
#include "sale/stoppage.h"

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
    const char *database_id; /* that the queue is bound to, or NULL */
    int64_t counters[COUNTED_STATUS_COUNT];
    int worker_count;
    const struct live_worker *workers;
};

/* `status` is borrowed, and NULL if Redis did not answer. */
typedef void status_callback(const struct queue_status *status, void *context);
void queue_read_status(struct queue *queue, status_callback *done, void *context);

/* The count is 1 if that was a change. `stoppages` is borrowed until `done`, and is then the caller's to clear. */
void queue_set_paused(struct queue *queue, bool paused, struct stoppages *stoppages, queue_count_callback *done,
                      void *context);
