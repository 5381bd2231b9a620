/* scratch.h: a queue that lasts only for a rehearsal. */
#pragma once

#include "queue/queue.h"

/* Tries the queue's keys and channel, and what queue_remove needs. Stores nothing. */
void queue_try_rights(struct queue *queue, queue_count_callback *done, void *context);

/* Whether the latest call failed for want of a right. */
bool queue_lacks_rights(const struct queue *queue);

/* The ACL rules that a user of other queues also needs for those that `pattern` names. The caller frees them. */
char *queue_scratch_rules(const char *pattern);

/* Deletes every key of the queue, in short steps. Nothing may be using it. */
void queue_remove(struct queue *queue, queue_count_callback *done, void *context);
