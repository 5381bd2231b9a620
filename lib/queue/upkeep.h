/* upkeep.h: the chores that every worker does for the queue. */
#pragma once

#include "queue/history.h"
#include "queue/queue.h"
#include "sale/list_work.h"
#include "sale/stoppage.h"
#include "sale/supply.h"

enum pulse {
    PULSE_ALIVE,
    PULSE_VOUCHING, /* and stands by the gate's snapshots */
    PULSE_LEAVING
};

/* The count is 0 if the queue is bound to another database. */
void queue_heartbeat(struct queue *queue, const char *worker, enum pulse pulse, queue_count_callback *done,
                     void *context);

#define RECALLED_ALL (-1)

/* What Redis said at the latest check-in. Starts zeroed. */
struct gate_progress {
    struct history history;
    int64_t epoch;
    char *bookmark; /* the snapshots have every change before it; NULL if there is none */
    bool wants_winners;
    int64_t recalled; /* the order id after which it does */
    struct stoppages stoppages;
    bool is_cut_off;       /* another worker has reached PostgreSQL while this one could not */
    int64_t told_until_us; /* on PostgreSQL's clock: Redis has the entries' decisions from before; or 0 */
    int64_t all_told_in;   /* the caller's, if it moves that on: the history in which it found none untold */
};
void gate_progress_clear(struct gate_progress *progress);

/* Binds the queue if it is not bound, tells it what was `seen`, and updates `progress`, which it borrows until
 * `done`. The count is 0 if the queue is bound to another database. */
void queue_check_in(struct queue *queue, const struct sightings *seen, struct gate_progress *progress,
                    queue_count_callback *done, void *context);

/* Stores a page of changes since `progress`. The count is 1 if the gate needs every goods again. */
void queue_publish(struct queue *queue, const struct gate_progress *progress, const struct changes *changes,
                   queue_count_callback *done, void *context);

/* Tells the gate the winners whose order ids come after `after` and reach `until`, which may be RECALLED_ALL. The
 * count is 0 if it did not need that page. */
void queue_recall_winners(struct queue *queue, const struct history *history, int64_t after, int64_t until,
                          const GPtrArray *intent_ids, queue_count_callback *done, void *context);

/* Notes the cutoff of each due draw that has none, and sets work->turn. Borrows `work` until `done`. */
void queue_cut_off(struct queue *queue, const char *worker, struct list_work *work, queue_count_callback *done,
                   void *context);

/* Drops a bounded number of old results. The count is 1 if there may be more. */
void queue_trim_results(struct queue *queue, queue_count_callback *done, void *context);
