/* request.h: how this folder's functions carry a caller's callback through a Redis call. Private. */
#pragma once

#include "queue/queue.h"
#include "sale/goods.h"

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
void request_send(struct queue *queue, struct redis_command *command, struct request request);
void request_count(struct queue *queue, struct redis_command *command, queue_count_callback *done, void *context);

/* Adds the goods id, and the reading as the gate stores it. */
void command_add_reading(struct redis_command *command, const struct reading *reading, GString *scratch);
