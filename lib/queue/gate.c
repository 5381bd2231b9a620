#include "queue/gate.h"

#include "admit_script.h"
#include "await_script.h"
#include "queue/request.h"

static const char *keep_text(struct submission *submission, const char *text)
{
    g_free(submission->reply_text);
    return submission->reply_text = g_strdup(text);
}

/* A worker's reply to the same id is the answer only if it is about the same purchase. */
static struct reply repeat_decision(struct submission *submission, const redisReply *stored)
{
    struct intent decided;
    struct reply reply = reply_parse((struct span){ stored->str, stored->len }, &decided);
    bool is_conflict = reply.intent && submission->members && !is_same_purchase(&decided, &submission->intent);

    intent_clear(&decided);
    if (is_conflict)
        return (struct reply){ .status = STATUS_CONFLICT };
    return (struct reply){ .status = reply.status, .stored = keep_text(submission, stored->str) };
}

static struct reply read_answer(struct submission *submission, const redisReply *answer)
{
    if (answer->type == REDIS_REPLY_INTEGER)
        return (struct reply){ .status = STATUS_QUEUED, .position = ABS(answer->integer) };
    if (*reply_text(answer) == '{')
        return repeat_decision(submission, answer);

    const char *status = reply_text(answer), *item = strchrnul(status, '\n');
    struct reply reply = { .status = status_named((struct span){ status, item - status }) };
    if (*item) {
        char *group;

        reply.goods_id = submission->intent.items[strtol(item, &group, 10) - 1].goods_id;
        reply.group = *group ? keep_text(submission, group + 1) : NULL;
    }
    return reply;
}

static void take_answer(struct submission *submission, const redisReply *answer)
{
    submission->reply = read_answer(submission, answer);
    submission->reply.intent = &submission->intent;
}

/* Those that only we could see. Nothing waits for the count, which a full Redis refuses. */
static void count_conflicts(struct queue *queue, int count)
{
    g_autofree char *key = g_strconcat(queue->prefix, "stats", NULL);
    struct redis_command *command = command_new("HINCRBY", key, statuses[STATUS_CONFLICT].name, NULL);

    command_add_integer(command, count);
    command->expects_errors = true;
    redis_call(queue->redis, command, NULL, NULL);
}

static void on_admitted(const redisReply *reply, const struct request *request)
{
    struct submission **submissions = request->subject;
    int answered = reply ? (int)reply->elements - 1 : QUEUE_UNCONFIRMED, conflicts = 0;
    int64_t progress = reply ? reply_integer(reply_at(reply_at(reply, 0), 0)) : 0;
    int64_t first_place = reply ? reply_integer(reply_at(reply_at(reply, 0), 1)) : 0;

    for (int i = 0; i < answered; i++) {
        take_answer(submissions[i], reply->element[i + 1]);
        submissions[i]->place =
            reply->element[i + 1]->integer > 0 ? first_place + reply->element[i + 1]->integer - 1 : 0;
        conflicts += submissions[i]->reply.status == STATUS_CONFLICT && *reply_text(reply->element[i + 1]) == '{';
    }
    if (conflicts)
        count_conflicts(request->queue, conflicts);
    ((admit_callback *)request->done)(answered, progress, request->context);
}

void queue_admit(struct queue *queue, struct submission **submissions, int count, bool stop_when_busy,
                 admit_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &admit_script);
    g_autoptr(GString) scratch = g_string_new(NULL);

    command_add_integer(command, queue->config->max_depth);
    command_add_integer(command, queue->config->waitlist);
    command_add(command, stop_when_busy ? "stop" : "");
    for (int i = 0; i < count; i++) {
        const struct intent *intent = &submissions[i]->intent;

        command_add(command, intent->id);
        fingerprint_append(scratch, intent);
        command_add_built(command, scratch);
        command_add(command, intent->user_id);
        FOR_EACH_ITEM (item, intent)
            append_units_line(scratch, item->quantity, item->goods_id);
        command_add_built(command, scratch);
        command_add(command, submissions[i]->members);
    }
    request_send(queue, command, (struct request){ on_admitted, AS_ANY(done), context, .subject = submissions });
}

static void on_decisions(const redisReply *reply, const struct request *request)
{
    struct submission **submissions = request->subject;
    int found = reply ? 0 : QUEUE_UNCONFIRMED;

    for (size_t i = 0; reply && i < reply->elements; i++) {
        if (reply->element[i]->type != REDIS_REPLY_NIL) {
            take_answer(submissions[i], reply->element[i]);
            found += reply->element[i]->type == REDIS_REPLY_STRING;
        }
    }
    ((queue_count_callback *)request->done)(found, request->context);
}

void queue_find_decisions(struct queue *queue, struct submission **submissions, int count, queue_count_callback *done,
                          void *context)
{
    struct redis_command *command = script_call(queue, &await_script);
    bool lacks_position = false;

    for (int i = 0; i < count; i++)
        lacks_position |= submissions[i]->reply.status != STATUS_QUEUED;
    command_add(command, lacks_position ? "positions" : "");
    for (int i = 0; i < count; i++)
        command_add(command, submissions[i]->intent.id);
    request_send(queue, command, (struct request){ on_decisions, AS_ANY(done), context, .subject = submissions });
}
