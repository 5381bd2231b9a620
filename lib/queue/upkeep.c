#include "queue/upkeep.h"

#include "heartbeat_script.h"
#include "queue/request.h"
#include "sync_gate_script.h"
#include "trim_script.h"

static void on_heartbeat(const redisReply *reply, const struct request *request)
{
    ((heartbeat_callback *)request->done)(reply ? reply_text(reply) : NULL, request->context);
}

void queue_heartbeat(struct queue *queue, const char *worker, bool leaving, heartbeat_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &heartbeat_script);

    command_add(command, worker);
    command_add(command, leaving ? "leaving" : "");
    request_send(queue, command, (struct request){ on_heartbeat, AS_ANY(done), .context = context });
}

void queue_sync_gate(struct queue *queue, const struct gate_sync *sync, int first, queue_count_callback *done,
                     void *context)
{
    struct redis_command *command = script_call(queue, &sync_gate_script);
    g_autoptr(GString) scratch = g_string_new(NULL);

    command_add(command, sync->token);
    command_add_integer(command, first);
    command_add_integer(command, sync->count);
    command_add(command, sync->digest);
    command_add_integer(command, sync->read_after_ms);
    for (int i = first; i < MIN(first + GATE_PAGE_GOODS, sync->count); i++)
        command_add_reading(command, &sync->readings[i], scratch);
    request_count(queue, command, done, context);
}

void queue_trim_results(struct queue *queue, queue_count_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &trim_script);

    command_add_integer(command, queue->config->result_ttl_ms);
    command_add_integer(command, queue->config->max_results);
    request_count(queue, command, done, context);
}
