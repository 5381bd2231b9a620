/* operate.h: what an operator sees of the queue, and does to it. */
#pragma once

#include "queue/queue.h"
#include "sale/reply.h"
#include "sale/stoppage.h"

struct live_process {
    const char *name;
    int64_t seen_ms_ago;
};

struct queue_status {
    int64_t now_ms, depth, in_flight, dead_letters;
    int64_t batches_in_hand; /* under a lease that has not lapsed */
    int64_t oldest_ms;      /* the age of the oldest unanswered intent; negative if there is none, or it has no stamp */
    int64_t still_ms;       /* for which workers have answered nothing of a backlog that is not paused */
    int64_t answered, rate; /* entries answered by workers: ever, and in the last second */
    bool paused;
    const char *database_id; /* that the queue is bound to, or NULL */
    int64_t counters[COUNTED_STATUS_COUNT];
    char rejection[512]; /* PostgreSQL's message while it rejects every buyer, or empty */
    int worker_count, front_count;
    const struct live_process *workers, *fronts;
    int64_t front_seen_ms_ago; /* the latest, live or not; negative if the queue has had none */
};

/* `status` is borrowed, and NULL if Redis did not answer. */
typedef void status_callback(const struct queue_status *status, void *context);
void queue_read_status(struct queue *queue, status_callback *done, void *context);

/* A Redis that refuses this is no outage: durability_check reports that. */
void queue_announce_front(struct queue *queue, const char *name, bool is_leaving, queue_count_callback *done,
                          void *context);

/* The count is of the fronts that had stopped, and are no longer missed. */
void queue_forget_fronts(struct queue *queue, queue_count_callback *done, void *context);

/* The count is 1 if that was a change. `stoppages` is borrowed until `done`, and is then the caller's to clear. */
void queue_set_paused(struct queue *queue, bool paused, struct stoppages *stoppages, queue_count_callback *done,
                      void *context);
