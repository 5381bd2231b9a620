#include "queue/erase.h"

#include "erase_script.h"
#include "queue/request.h"

static void on_batches(const redisReply *reply, const struct request *request)
{
    g_autofree const char **names = reply ? g_new0(const char *, reply->elements + 1) : NULL;

    for (size_t i = 0; reply && i < reply->elements; i++)
        names[i] = reply_text(reply->element[i]);
    ((batch_names_callback *)request->done)(names, request->context);
}

void queue_list_batches(struct queue *queue, batch_names_callback *done, void *context)
{
    g_autofree char *key = g_strconcat(queue->prefix, "line", NULL);

    request_send(queue, command_new("LRANGE", key, "0", "-1", NULL),
                 (struct request){ on_batches, AS_ANY(done), .context = context });
}

static struct redis_command *step_call(const struct queue *queue, const char *step)
{
    struct redis_command *command = script_call(queue, &erase_script);

    command_add(command, step);
    return command;
}

void queue_replace_results(struct queue *queue, const GPtrArray *triples, queue_count_callback *done, void *context)
{
    struct redis_command *command = step_call(queue, "results");

    for (guint i = 0; i < triples->len; i++)
        command_add(command, triples->pdata[i]);
    request_count(queue, command, done, context);
}

void queue_erase_traces(struct queue *queue, const char *user_id, int64_t cursor, queue_count_callback *done,
                        void *context)
{
    struct redis_command *command = step_call(queue, "traces");
    g_autoptr(GString) quoted = g_string_new(NULL);

    text_append_json(quoted, user_id);
    command_add(command, user_id);
    command_add_span(command, (struct span){ quoted->str + 1, quoted->len - 2 });
    command_add_integer(command, cursor);
    request_count(queue, command, done, context);
}

void queue_drop_pruned_results(struct queue *queue, const json_t *intent_ids, queue_count_callback *done, void *context)
{
    struct redis_command *command = step_call(queue, "pruned");

    for (size_t i = 0; i < json_array_size(intent_ids); i++)
        command_add(command, json_string_value(json_array_get(intent_ids, i)));
    request_count(queue, command, done, context);
}
