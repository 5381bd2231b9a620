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

struct redis_command *worker_script_call(const struct queue *queue, const struct redis_script *script)
{
    struct redis_command *command = script_call(queue, script);

    command_add(command, queue->database_id);
    return command;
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

const char **reply_texts(const redisReply *list)
{
    const char **texts = g_new0(const char *, list->elements + 1);

    for (size_t i = 0; i < list->elements; i++)
        texts[i] = reply_text(list->element[i]);
    return texts;
}

static void on_texts(const redisReply *reply, const struct request *request)
{
    g_autofree const char **texts = reply ? reply_texts(reply) : NULL;

    ((queue_texts_callback *)request->done)(texts, request->context);
}

void request_texts(struct queue *queue, struct redis_command *command, queue_texts_callback *done, void *context)
{
    request_send(queue, command, (struct request){ on_texts, AS_ANY(done), .context = context });
}

void append_units_line(GString *out, int64_t units, const char *goods_id)
{
    text_append_integer(out, units);
    g_string_append_c(out, ' ');
    text_append(out, goods_id);
    g_string_append_c(out, '\n');
}

struct stoppages reply_stoppages(const redisReply *reply)
{
    struct stoppages stoppages = { .list = g_new(struct stoppage, reply->elements) };

    g_strlcpy(stoppages.pause, reply_text(reply_at(reply, 0)), sizeof stoppages.pause);
    for (size_t i = 1; i < reply->elements; i++) {
        struct stoppage *stoppage = &stoppages.list[stoppages.count++];

        g_strlcpy(stoppage->name, reply_text(reply_at(reply->element[i], 0)), sizeof stoppage->name);
        stoppage->began_ms = monotonic_ms() - reply_integer(reply_at(reply->element[i], 1));
        stoppage->length_ms = reply_integer(reply_at(reply->element[i], 2));
    }
    return stoppages;
}
