/* erase.h: taking a buyer, or pruned orders, out of what Redis keeps. */
#pragma once

#include "queue/results.h"

/* Tells the names of the unacknowledged batches. */
void queue_list_batches(struct queue *queue, queue_texts_callback *done, void *context);

/* `triples` has for each reply its id, its text as it was read, and the new one. Counts those that were unchanged. */
void queue_replace_replies(struct queue *queue, const char *hash, const GPtrArray *triples, queue_count_callback *done,
                           void *context);

/* Clears a buyer from the short-lived notes of the gate and the workers. */
void queue_erase_notes(struct queue *queue, const char *user_id, queue_count_callback *done, void *context);

/* `intent_ids` is an array of at most 2,000. */
void queue_drop_pruned_results(struct queue *queue, const json_t *intent_ids, queue_count_callback *done,
                               void *context);
