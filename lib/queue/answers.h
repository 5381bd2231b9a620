/* answers.h: storing and publishing decisions. Each call borrows the batch until `done`. */
#pragma once

#include "queue/queue.h"
#include "sale/batch.h"

/* Every intent must be faulty, a copy, or committed. The count is Redis's clock, or 0 if another worker had
 * acknowledged the batch. */
void queue_acknowledge(struct queue *queue, struct batch *batch, queue_count_callback *done, void *context);

/* The new decisions of entries, in a batch that needs nothing else. The count is the number of this telling, or 0 if
 * the queue is bound to another database. */
void queue_tell(struct queue *queue, struct batch *decided, queue_count_callback *done, void *context);
