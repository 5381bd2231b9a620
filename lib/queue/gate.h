/* gate.h: the producer's side of the queue. */
#pragma once

#include "queue/queue.h"
#include "sale/goods.h"
#include "sale/reply.h"

#define GATE_MAX_APPLICANTS 2000 /* in one call; SLICE in prelude.lua */

/* An intent at the gate, or a look-up of intent.id. */
struct applicant {
    char *members; /* the intent's JSON after its opening brace; NULL for a look-up */
    struct reply reply;
    char *stored; /* owns reply.stored or reply.error */
    struct intent intent;
};

/* The first `answered` applicants have their reply, or none has if that is QUEUE_UNCONFIRMED. `progress` changes
 * whenever the queue moves. */
typedef void admit_callback(int answered, int64_t progress, void *context);

/* Borrows the array and the applicants until `done`. With `stop_when_busy` it answers nobody from the first who would
 * be told "busy", so that they can try again in order. */
void queue_admit(struct queue *queue, struct applicant **applicants, int count, bool stop_when_busy,
                 admit_callback *done, void *context);

/* The count is of replicas that have all that this connection wrote. Call it from the callback of the write. */
void queue_await_replica(struct queue *queue, queue_count_callback *done, void *context);

/* Replaces the reply of each applicant who has been decided since, and counts those. A look-up of an id that has joined
 * the queue gets its position. Borrows as queue_admit. */
void queue_find_decisions(struct queue *queue, struct applicant **applicants, int count, queue_count_callback *done,
                          void *context);

/* `now_ms` is Redis's clock, or QUEUE_UNCONFIRMED. `reading` is NULL if there is none, and has no goods_id. */
typedef void reading_callback(int64_t now_ms, const struct reading *reading, void *context);
void queue_read_goods(struct queue *queue, const char *goods_id, reading_callback *done, void *context);
