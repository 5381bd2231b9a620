/* upkeep.h: the chores that every worker does for the queue. */
#pragma once

#include "queue/queue.h"
#include "sale/goods.h"

#define GATE_PAGE_GOODS 1000

/* `digest` is that of the gate's readings, empty if they may differ from any, and NULL if Redis did not confirm. */
typedef void heartbeat_callback(const char *digest, void *context);
void queue_heartbeat(struct queue *queue, const char *worker, bool leaving, heartbeat_callback *done, void *context);

/* A reading of all goods at one instant. */
struct gate_sync {
    const char *token; /* unique to this sync */
    const char *digest;
    const struct reading *readings;
    int count;
    int64_t read_after_ms; /* on Redis's clock */
};

/* Stores the page that starts at readings[first]. The count is 1 if the sync must start again from its first page. */
void queue_sync_gate(struct queue *queue, const struct gate_sync *sync, int first, queue_count_callback *done,
                     void *context);

/* Drops a bounded number of old results. The count is 1 if there may be more. */
void queue_trim_results(struct queue *queue, queue_count_callback *done, void *context);
