#include "queue/results.h"

#include "bind_script.h"
#include "queue/request.h"

#define RESULTS_A_PAGE "500"

static void on_scanned(const redisReply *reply, const struct request *request)
{
    const char *next = reply ? reply_text(reply_at(reply, 0)) : "0";
    int count = reply ? (int)reply_at(reply, 1)->elements / 2 : QUEUE_UNCONFIRMED;
    g_autofree struct span *replies = g_new(struct span, MAX(count, 1));

    for (int i = 0; i < count; i++)
        replies[i] = span_of(reply_text(reply_at(reply_at(reply, 1), 2 * i + 1)));
    ((results_callback *)request->done)(replies, count, g_str_equal(next, "0") ? NULL : next, request->context);
}

void queue_scan_replies(struct queue *queue, const char *hash, const char *cursor, results_callback *done,
                        void *context)
{
    g_autofree char *key = g_strconcat(queue->prefix, hash, NULL);

    request_send(queue, command_new("HSCAN", key, cursor ? cursor : "0", "COUNT", RESULTS_A_PAGE, NULL),
                 (struct request){ on_scanned, AS_ANY(done), .context = context });
}

static void take_step(struct queue *queue, const char *step, const char *const *values, guint count,
                      queue_count_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &bind_script);

    command_add(command, step);
    for (guint i = 0; i < count; i++)
        command_add(command, values[i]);
    request_count(queue, command, done, context);
}

void queue_begin_binding(struct queue *queue, const char *database_id, queue_count_callback *done, void *context)
{
    take_step(queue, "begin", &database_id, 1, done, context);
}

void queue_end_binding(struct queue *queue, const char *database_id, queue_count_callback *done, void *context)
{
    take_step(queue, "end", &database_id, 1, done, context);
}

void queue_forget_results(struct queue *queue, const GPtrArray *intent_ids, queue_count_callback *done, void *context)
{
    take_step(queue, "forget", (const char *const *)intent_ids->pdata, intent_ids->len, done, context);
}
