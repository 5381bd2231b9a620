/* results.h: comparing the queue's results with a database, and moving the queue to one. */
#pragma once

#include "queue/queue.h"

/* The hashes of replies by id: the decisions, and for a while, the answers to intents that became dead letters. */
#define REPLIES_RESULTS "results"
#define REPLIES_REJECTED "rejected"
#define REPLIES_CURSOR_SIZE sizeof "18446744073709551615"

/* `replies` are borrowed. `next` is the cursor for the next page, and NULL after the last. A result may come twice.
 * The count is QUEUE_UNCONFIRMED if Redis did not answer. */
typedef void results_callback(const struct span *replies, int count, const char *next, void *context);

/* `cursor` is NULL at first. */
void queue_scan_replies(struct queue *queue, const char *hash, const char *cursor, results_callback *done,
                        void *context);

/* Between these two, the gate refuses nobody, and a worker of another database is turned away. */
void queue_begin_binding(struct queue *queue, const char *database_id, queue_count_callback *done, void *context);
void queue_end_binding(struct queue *queue, const char *database_id, queue_count_callback *done, void *context);

void queue_forget_results(struct queue *queue, const GPtrArray *intent_ids, queue_count_callback *done, void *context);
