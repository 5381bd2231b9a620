#include "queue/operate.h"

#include "operate_script.h"
#include "queue/request.h"
#include "status_script.h"

#define DEAD_LETTERS_A_PAGE "200"

static int64_t field(const redisReply *pairs, const char *name)
{
    return reply_integer(reply_field(pairs, name));
}

static void on_status(const redisReply *reply, const struct request *request)
{
    status_callback *done = (status_callback *)request->done;

    if (!reply) {
        done(NULL, request->context);
        return;
    }

    const redisReply *live = reply_field(reply, "workers");
    g_autofree struct live_worker *workers = g_new(struct live_worker, live->elements + 1);
    struct queue_status status = {
        .now_ms = field(reply, "now_ms"),
        .depth = field(reply, "depth"),
        .in_flight = field(reply, "in_flight"),
        .dead_letters = field(reply, "dead_letters"),
        .batches_in_hand = field(reply, "batches_in_hand"),
        .oldest_ms = field(reply, "oldest_ms"),
        .answered = field(reply, "answered"),
        .rate = field(reply, "rate"),
        .paused = field(reply, "paused"),
        .worker_count = (int)live->elements,
        .workers = workers,
    };
    for (size_t i = 0; i < live->elements; i++) {
        const redisReply *worker = live->element[i];
        workers[i] = (struct live_worker){ reply_text(reply_at(worker, 0)), reply_integer(reply_at(worker, 1)) };
    }
    for (enum status counted = 0; counted < COUNTED_STATUS_COUNT; counted++)
        status.counters[counted] = field(reply_field(reply, "counters"), statuses[counted].name);
    done(&status, request->context);
}

void queue_read_status(struct queue *queue, status_callback *done, void *context)
{
    request_send(queue, script_call(queue, &status_script),
                 (struct request){ on_status, AS_ANY(done), .context = context });
}

void queue_set_paused(struct queue *queue, bool paused, queue_count_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &operate_script);

    command_add(command, paused ? "pause" : "resume");
    request_count(queue, command, done, context);
}

static void on_dead_letters(const redisReply *reply, const struct request *request)
{
    int count = reply ? (int)reply->elements : QUEUE_UNCONFIRMED;
    g_autofree struct dead_letter *letters = g_new(struct dead_letter, MAX(count, 1));

    for (int i = 0; i < count; i++) {
        const redisReply *fields = reply_at(reply->element[i], 1), *payload = reply_field(fields, "payload");

        letters[i] = (struct dead_letter){ .id = reply_text(reply_at(reply->element[i], 0)),
                                           .reason = reply_text(reply_field(fields, "reason")),
                                           .payload = { reply_text(payload), payload->len } };
    }
    ((dead_letters_callback *)request->done)(letters, count, request->context);
}

void queue_list_dead(struct queue *queue, const char *after, dead_letters_callback *done, void *context)
{
    g_autofree char *key = g_strconcat(queue->prefix, "dead", NULL);
    g_autofree char *start = after ? g_strconcat("(", after, NULL) : g_strdup("-");

    request_send(queue, command_new("XRANGE", key, start, "+", "COUNT", DEAD_LETTERS_A_PAGE, NULL),
                 (struct request){ on_dead_letters, AS_ANY(done), .context = context });
}

void queue_take_dead(struct queue *queue, const char *first, const char *last, bool retry, queue_count_callback *done,
                     void *context)
{
    struct redis_command *command = script_call(queue, &operate_script);

    command_add(command, retry ? "retry" : "drop");
    command_add(command, first);
    command_add(command, last);
    request_count(queue, command, done, context);
}
