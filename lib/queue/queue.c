#include "queue/request.h"

struct queue *queue_new(struct event_base *loop, const struct redis_config *redis, const struct queue_config *config)
{
    struct queue *queue = g_new0(struct queue, 1);

    queue->config = config;
    queue->prefix = g_strdup_printf("{%s}:", config->name);
    queue->requests = g_hash_table_new_full(NULL, NULL, g_free, NULL);
    queue->redis = redis_new(loop, redis, queue->prefix);
    if (!queue->redis)
        g_clear_pointer(&queue, queue_free);
    return queue;
}

void queue_free(struct queue *queue)
{
    g_clear_pointer(&queue->redis, redis_free);
    g_hash_table_unref(queue->requests);
    g_free(queue->prefix);
    g_free(queue);
}

struct redis_command *script_call(const struct queue *queue, const struct redis_script *script)
{
    return command_new_script(script, queue->prefix);
}

static void on_reply(const redisReply *reply, void *context)
{
    struct request *request = context;

    request->on_reply(reply, request);
    g_hash_table_remove(request->queue->requests, request);
}

void request_send(struct queue *queue, struct redis_command *command, struct request request)
{
    struct request *kept = g_memdup2(&request, sizeof request);

    kept->queue = queue;
    g_hash_table_add(queue->requests, kept);
    redis_call(queue->redis, command, on_reply, kept);
}

static void on_count(const redisReply *reply, const struct request *request)
{
    ((queue_count_callback *)request->done)(reply ? reply_integer(reply) : QUEUE_UNCONFIRMED, request->context);
}

void request_count(struct queue *queue, struct redis_command *command, queue_count_callback *done, void *context)
{
    request_send(queue, command, (struct request){ on_count, AS_ANY(done), .context = context });
}
