/* request.h: how this folder's functions carry a caller's callback through a Redis call. Private. */
#pragma once

#include "queue/queue.h"
#include "sale/stoppage.h"

typedef void any_callback(void);
#define AS_ANY(callback) ((any_callback *)(callback))

struct request {
    void (*on_reply)(const redisReply *reply, const struct request *request); /* `reply` may be NULL */
    any_callback *done;
    void *context;
    void *subject; /* what the call is about, borrowed from the caller */
    struct queue *queue;
};

struct redis_command *script_call(const struct queue *queue, const struct redis_script *script);
struct redis_command *worker_script_call(const struct queue *queue, const struct redis_script *script);
void request_send(struct queue *queue, struct redis_command *command, struct request request);
void request_count(struct queue *queue, struct redis_command *command, queue_count_callback *done, void *context);
void request_texts(struct queue *queue, struct redis_command *command, queue_texts_callback *done, void *context);

/* Ends with NULL, and borrows from the reply. The caller frees the array. */
const char **reply_texts(const redisReply *list);

/* How scripts take a list of goods with their units. */
void append_units_line(GString *out, int64_t units, const char *goods_id);

/* From what stoppages.lua returns. The caller clears it. */
struct stoppages reply_stoppages(const redisReply *reply);
