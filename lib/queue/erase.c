#include "queue/erase.h"

#include "erase_notes_script.h"
#include "erase_pruned_script.h"
#include "erase_replies_script.h"
#include "queue/request.h"

void queue_list_batches(struct queue *queue, queue_texts_callback *done, void *context)
{
    g_autofree char *key = g_strconcat(queue->prefix, "line", NULL);

    request_texts(queue, command_new("LRANGE", key, "0", "-1", NULL), done, context);
}

void queue_replace_replies(struct queue *queue, const char *hash, const GPtrArray *triples, queue_count_callback *done,
                           void *context)
{
    struct redis_command *command = script_call(queue, &erase_replies_script);

    command_add(command, hash);
    for (guint i = 0; i < triples->len; i++)
        command_add(command, triples->pdata[i]);
    request_count(queue, command, done, context);
}

void queue_erase_notes(struct queue *queue, const char *user_id, queue_count_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &erase_notes_script);

    command_add(command, user_id);
    request_count(queue, command, done, context);
}

void queue_drop_pruned_results(struct queue *queue, const json_t *intent_ids, queue_count_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &erase_pruned_script);

    for (size_t i = 0; i < json_array_size(intent_ids); i++)
        command_add(command, json_string_value(json_array_get(intent_ids, i)));
    request_count(queue, command, done, context);
}
