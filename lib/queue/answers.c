#include "queue/answers.h"

#include "acknowledge_script.h"
#include "queue/request.h"
#include "queue/snapshot.h"
#include "tell_script.h"

#define USUAL_REPLY_BYTES 200

static void add_section(struct redis_command *command, const char *name, int value_count)
{
    command_add(command, name);
    command_add_integer(command, value_count);
}

/* Adds the reply, which is also appended to `json`. */
static void add_reply(struct redis_command *command, const struct reply *reply, GString *json)
{
    size_t start = json->len;

    reply_append_json(json, reply);
    command_add_span(command, (struct span){ json->str + start, json->len - start });
}

/* Returns the decisions as one JSON array, or NULL if there are none. */
static char *add_decisions(struct redis_command *command, const struct batch *batch, GString *id_lines)
{
    GString *event = g_string_sized_new(batch->decision_count * USUAL_REPLY_BYTES);
    int counts[STATUS_COUNT] = { 0 };

    FOR_EACH_DECISION (decision, batch)
        counts[decision->reply.status] += decision->is_committed;
    for (enum status status = 0; status < DECISION_STATUS_COUNT; status++) {
        if (!counts[status])
            continue;
        add_section(command, statuses[status].name, 2 * counts[status] + 1);
        FOR_EACH_DECISION (decision, batch) {
            if (decision->is_committed && decision->reply.status == status) {
                command_add(command, decision->reply.intent->id);
                add_reply(command, &decision->reply, g_string_append_c(event, event->len ? ',' : '['));
                text_append(id_lines, decision->reply.intent->id);
                g_string_append_c(id_lines, '\n');
            }
        }
        command_add_built(command, id_lines);
    }
    bool is_empty = event->len == 0;
    return g_string_free(g_string_append_c(event, ']'), is_empty);
}

static void add_dead_letters(struct redis_command *command, const struct batch *batch, GString *scratch)
{
    FOR_EACH_QUEUED (queued, batch) {
        if (!is_dead_letter(queued))
            continue;
        struct reply reply = { queued->fault ? STATUS_INVALID : STATUS_CONFLICT, &queued->intent,
                               .error = queued->fault };
        g_autofree char *reason = text_printable(span_of(queued->fault ? queued->fault : "conflict: " CONFLICT_CAUSE));

        add_section(command, "dead", 7);
        command_add_span(command, queued->payload);
        command_add(command, reason);
        command_add(command, statuses[reply.status].name);
        command_add(command, queued->intent.id);
        command_add_integer(command, queued - batch->queued);
        if (queued->intent.queued_at_ms != NO_STAMP)
            text_append_integer(scratch, queued->intent.queued_at_ms);
        command_add_built(command, scratch);
        add_reply(command, &reply, scratch);
        g_string_truncate(scratch, 0);
    }
}

/* The event goes outside the script, where its size costs Redis next to nothing. */
static void publish_event(struct queue *queue, const char *event)
{
    g_autofree char *channel = g_strconcat(queue->prefix, "events", NULL);
    struct redis_command *publish = command_new("PUBLISH", channel, event, NULL);

    publish->expects_errors = true; /* it is only a hint, and an ACL may forbid it */
    redis_call(queue->redis, publish, NULL, NULL);
}

static void on_acknowledged(const redisReply *reply, const struct request *request)
{
    int64_t count = reply ? reply_integer(reply) : QUEUE_UNCONFIRMED;

    if (count > 0 && request->subject)
        publish_event(request->queue, request->subject);
    ((queue_count_callback *)request->done)(count, request->context);
}

void queue_acknowledge(struct queue *queue, struct batch *batch, queue_count_callback *done, void *context)
{
    struct redis_command *command = worker_script_call(queue, &acknowledge_script);
    g_autoptr(GString) scratch = g_string_new(NULL);

    command_add(command, batch->name);
    char *event = batch_own(batch, add_decisions(command, batch, scratch));
    add_dead_letters(command, batch, scratch);
    command_add(command, "snapshots");
    command_add_snapshots(command, &batch->catalog);
    request_send(queue, command, (struct request){ on_acknowledged, AS_ANY(done), context, .subject = event });
}

static void on_told(const redisReply *reply, const struct request *request)
{
    const struct telling *telling = request->subject;
    bool is_bound = reply && reply->type == REDIS_REPLY_ARRAY;

    if (is_bound)
        *telling->history = reply_history(reply, request->queue);
    if (is_bound && reply_integer(reply_at(reply, 2)) > 0)
        publish_event(request->queue, telling->event);
    ((queue_count_callback *)request->done)(reply ? is_bound : QUEUE_UNCONFIRMED, request->context);
}

void queue_tell(struct queue *queue, struct telling *telling, queue_count_callback *done, void *context)
{
    struct redis_command *command = worker_script_call(queue, &tell_script);
    g_autoptr(GString) scratch = g_string_new(NULL);

    command_add_history(command, queue, telling->history);
    telling->event = batch_own(telling->decided, add_decisions(command, telling->decided, scratch));
    request_send(queue, command, (struct request){ on_told, AS_ANY(done), context, .subject = telling });
}
