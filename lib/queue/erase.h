/* erase.h: taking a buyer, or pruned orders, out of what Redis keeps. */
#pragma once

#include "queue/queue.h"

/* The names of the unacknowledged batches, borrowed and ending with NULL; or NULL if Redis did not confirm. */
typedef void batch_names_callback(const char *const *names, void *context);
void queue_list_batches(struct queue *queue, batch_names_callback *done, void *context);

/* `triples` has for each result its id, its reply as it was read, and the new one. Counts those that were unchanged. */
void queue_replace_results(struct queue *queue, const GPtrArray *triples, queue_count_callback *done, void *context);

/* One step of clearing a buyer from the short-lived keys. The first cursor is 0; the count is the next, until 0. */
void queue_erase_traces(struct queue *queue, const char *user_id, int64_t cursor, queue_count_callback *done,
                        void *context);

/* `intent_ids` is an array of at most 2,000. */
void queue_drop_pruned_results(struct queue *queue, const json_t *intent_ids, queue_count_callback *done,
                               void *context);
