/* gate.h: the producer's side of the queue. */
#pragma once

#include "queue/queue.h"
#include "queue/submission.h"

#define GATE_MAX_SUBMISSIONS 2000 /* in one call; SLICE in prelude.lua */

/* The first `answered` submissions have their reply, or none has if that is QUEUE_UNCONFIRMED. `progress` changes
 * whenever the queue moves. */
typedef void admit_callback(int answered, int64_t progress, void *context);

/* Borrows the array and the submissions until `done`. With `stop_when_busy` it answers nobody from the first who would
 * be told "busy", so that they can try again in order. */
void queue_admit(struct queue *queue, struct submission **submissions, int count, bool stop_when_busy,
                 admit_callback *done, void *context);

/* Replaces the reply of each submission that has been decided since, and counts those. A look-up of an id that has
 * joined the queue gets its position. Writes nothing, and borrows as queue_admit. */
void queue_find_decisions(struct queue *queue, struct submission **submissions, int count, queue_count_callback *done,
                          void *context);
