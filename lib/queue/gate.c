#include "queue/gate.h"

#include "admit_script.h"
#include "await_script.h"
#include "queue/request.h"
#include "reading_script.h"

#define REPLICA_WAIT_MS "1500"

static void take_answer(struct applicant *applicant, const redisReply *answer)
{
    struct reply *reply = &applicant->reply;

    *reply = (struct reply){ .intent = &applicant->intent };
    if (answer->type == REDIS_REPLY_INTEGER) {
        reply->status = STATUS_QUEUED;
        reply->position = answer->integer;
    } else if (*reply_text(answer) == '{') {
        g_free(applicant->stored);
        reply->stored = applicant->stored = g_strdup(answer->str);
        reply->status = reply_json_status(reply->stored);
    } else {
        reply->status = status_named(span_of(reply_text(answer)));
    }
}

static void add_identity(struct redis_command *command, const struct applicant *applicant, GString *scratch)
{
    command_add(command, applicant->intent.id);
    if (applicant->members)
        reply_append_purchase(scratch, &applicant->intent);
    command_add_built(command, scratch);
}

static void on_admitted(const redisReply *reply, const struct request *request)
{
    struct applicant **applicants = request->subject;
    int answered = reply ? (int)reply->elements - 1 : QUEUE_UNCONFIRMED;

    for (int i = 0; i < answered; i++)
        take_answer(applicants[i], reply->element[i + 1]);
    ((admit_callback *)request->done)(answered, reply ? reply_integer(reply_at(reply, 0)) : 0, request->context);
}

void queue_admit(struct queue *queue, struct applicant **applicants, int count, bool stop_when_busy,
                 admit_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &admit_script);
    g_autoptr(GString) scratch = g_string_new(NULL);

    command_add_integer(command, queue->config->max_depth);
    command_add_integer(command, queue->config->waitlist);
    command_add(command, stop_when_busy ? "stop" : "");
    for (int i = 0; i < count; i++) {
        const struct applicant *applicant = applicants[i];

        add_identity(command, applicant, scratch);
        command_add(command, applicant->members ? applicant->intent.goods_id : "");
        command_add_integer(command, applicant->members ? applicant->intent.quantity : 0);
        command_add(command, applicant->members ? applicant->members : "");
    }
    request_send(queue, command, (struct request){ on_admitted, AS_ANY(done), context, .subject = applicants });
}

void queue_await_replica(struct queue *queue, queue_count_callback *done, void *context)
{
    request_count(queue, command_new("WAIT", "1", REPLICA_WAIT_MS, NULL), done, context);
}

static void on_decisions(const redisReply *reply, const struct request *request)
{
    struct applicant **applicants = request->subject;
    int found = reply ? 0 : QUEUE_UNCONFIRMED;

    for (size_t i = 0; reply && i < reply->elements; i++) {
        if (reply->element[i]->type != REDIS_REPLY_NIL) {
            take_answer(applicants[i], reply->element[i]);
            found += reply->element[i]->type == REDIS_REPLY_STRING;
        }
    }
    ((queue_count_callback *)request->done)(found, request->context);
}

void queue_find_decisions(struct queue *queue, struct applicant **applicants, int count, queue_count_callback *done,
                          void *context)
{
    struct redis_command *command = script_call(queue, &await_script);
    g_autoptr(GString) scratch = g_string_new(NULL);

    for (int i = 0; i < count; i++)
        add_identity(command, applicants[i], scratch);
    request_send(queue, command, (struct request){ on_decisions, AS_ANY(done), context, .subject = applicants });
}

static void append_time(GString *out, const char *member, int64_t unix_ms)
{
    if (unix_ms != NO_TIME) {
        text_append(out, member);
        text_append_integer(out, unix_ms);
    }
}

void command_add_reading(struct redis_command *command, const struct reading *reading, GString *scratch)
{
    command_add(command, reading->goods_id);
    text_append(scratch, reading->on_sale ? "{\"on_sale\":true,\"stock\":" : "{\"on_sale\":false,\"stock\":");
    text_append_integer(scratch, reading->stock);
    append_time(scratch, ",\"starts_at\":", reading->starts_at_ms);
    append_time(scratch, ",\"ends_at\":", reading->ends_at_ms);
    g_string_append_c(scratch, '}');
    command_add_built(command, scratch);
}

static void on_reading(const redisReply *reply, const struct request *request)
{
    g_autoptr(json_t) json = reply ? json_loads(reply_text(reply_at(reply, 1)), 0, NULL) : NULL;
    json_int_t stock = 0, starts_at = NO_TIME, ends_at = NO_TIME;
    int on_sale = 0;
    bool found = json_unpack(json, "{s:I, s:b, s?I, s?I}", "stock", &stock, "on_sale", &on_sale, "starts_at",
                             &starts_at, "ends_at", &ends_at) == 0;
    struct reading reading = { NULL, stock, on_sale, starts_at, ends_at };

    ((reading_callback *)request->done)(reply ? reply_integer(reply_at(reply, 0)) : QUEUE_UNCONFIRMED,
                                        found ? &reading : NULL, request->context);
}

void queue_read_goods(struct queue *queue, const char *goods_id, reading_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &reading_script);

    command_add(command, goods_id);
    request_send(queue, command, (struct request){ on_reading, AS_ANY(done), .context = context });
}
