/* queue.h: one queue in Redis. This folder is the only code that names its keys; prelude.lua lists them.
 *
 * Every call here and in the headers beside this one runs its callback exactly once, later. When a callback is told
 * that Redis did not confirm, the outage is already logged and redis_failure(queue->redis) has the cause. */
#pragma once

#include "queue/settings.h"
#include "redis/client.h"

struct queue {
    struct redis *redis;
    const struct queue_config *config;
    char *prefix;
    const char *database_id; /* a worker's, which it sets before any call that changes the queue */
    GHashTable *requests;
};

/* Borrows the settings. Logs the cause and returns NULL if a secret or certificate cannot be read. */
struct queue *queue_new(struct event_base *loop, const struct redis_config *redis, const struct queue_config *config);

/* Drops unanswered calls without running their callbacks. */
void queue_free(struct queue *queue);

typedef struct queue queue_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(queue_handle, queue_free)

/* For a call whose answer is a number. */
#define QUEUE_UNCONFIRMED (-1)
typedef void queue_count_callback(int64_t count, void *context);

/* `texts` are borrowed, and end with NULL; or it is NULL if Redis did not confirm. */
typedef void queue_texts_callback(const char *const *texts, void *context);
