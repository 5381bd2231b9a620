#include "queue/scratch.h"

#include "queue/request.h"

#define KEYS_A_STEP "1000"

static void on_last_reply(const redisReply *reply, const struct request *request)
{
    ((queue_count_callback *)request->done)(reply ? 0 : QUEUE_UNCONFIRMED, request->context);
}

static void follow_with(const struct request *request, struct redis_command *command,
                        void (*on_reply)(const redisReply *reply, const struct request *request))
{
    request_send(request->queue, command, (struct request){ on_reply, request->done, .context = request->context });
}

/* A queue's name has none of a pattern's special characters. */
static struct redis_command *scan_from(const struct queue *queue, const char *cursor)
{
    g_autofree char *pattern = g_strconcat(queue->prefix, "*", NULL);

    return command_new("SCAN", cursor, "MATCH", pattern, "COUNT", KEYS_A_STEP, NULL);
}

static void on_scan_tried(const redisReply *reply, const struct request *request)
{
    g_autofree char *channel = g_strconcat(request->queue->prefix, "events", NULL);

    if (reply)
        follow_with(request, command_new("PUBLISH", channel, "", NULL), on_last_reply);
    else
        on_last_reply(reply, request);
}

static void on_list_tried(const redisReply *reply, const struct request *request)
{
    if (reply)
        follow_with(request, scan_from(request->queue, "0"), on_scan_tried);
    else
        on_last_reply(reply, request);
}

void queue_try_rights(struct queue *queue, queue_count_callback *done, void *context)
{
    request_send(queue, command_new("LLEN", queue->config->name, NULL),
                 (struct request){ on_list_tried, AS_ANY(done), .context = context });
}

bool queue_lacks_rights(const struct queue *queue)
{
    return strstr(redis_failure(queue->redis), "NOPERM") != NULL;
}

char *queue_scratch_rules(const char *pattern)
{
    return g_strdup_printf("~%s ~{%s}:* &{%s}:events +scan", pattern, pattern, pattern);
}

static void on_scanned(const redisReply *reply, const struct request *request);

static void on_unlinked(const redisReply *reply, const struct request *request)
{
    g_autofree char *cursor = request->subject;

    if (reply && !g_str_equal(cursor, "0"))
        follow_with(request, scan_from(request->queue, cursor), on_scanned);
    else
        on_last_reply(reply, request);
}

static void on_scanned(const redisReply *reply, const struct request *request)
{
    if (!reply) {
        on_last_reply(reply, request);
        return;
    }

    const redisReply *keys = reply_at(reply, 1);
    struct redis_command *unlink = command_new("UNLINK", request->queue->config->name, NULL);
    for (size_t i = 0; i < keys->elements; i++)
        command_add(unlink, reply_text(keys->element[i]));
    request_send(request->queue, unlink,
                 (struct request){ on_unlinked, request->done, .context = request->context,
                                   .subject = g_strdup(reply_text(reply_at(reply, 0))) });
}

void queue_remove(struct queue *queue, queue_count_callback *done, void *context)
{
    request_send(queue, scan_from(queue, "0"), (struct request){ on_scanned, AS_ANY(done), .context = context });
}
