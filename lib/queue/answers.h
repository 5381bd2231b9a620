/* answers.h: storing and publishing decisions. Each call borrows the batch until `done`. */
#pragma once

#include "queue/history.h"
#include "queue/queue.h"
#include "sale/batch.h"

/* Every intent must be faulty, a copy, or committed. The count is Redis's clock, or 0 if another worker had
 * acknowledged the batch. */
void queue_acknowledge(struct queue *queue, struct batch *batch, queue_count_callback *done, void *context);

/* The new decisions of entries, in a batch that needs nothing else. Updates the history, to the one that has them. The
 * count is 0 if the queue is bound to another database. */
struct telling {
    struct batch *decided;
    struct history *history;
    const char *event; /* private */
};
void queue_tell(struct queue *queue, struct telling *telling, queue_count_callback *done, void *context);
