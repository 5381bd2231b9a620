#include "queue/operate.h"

#include "fronts_script.h"
#include "pause_script.h"
#include "queue/request.h"
#include "status_script.h"

static int64_t field(const redisReply *pairs, const char *name)
{
    return reply_integer(reply_field(pairs, name));
}

static struct live_process *read_processes(const redisReply *live)
{
    struct live_process *processes = g_new(struct live_process, live->elements + 1);

    for (size_t i = 0; i < live->elements; i++) {
        const redisReply *each = live->element[i];
        processes[i] = (struct live_process){ reply_text(reply_at(each, 0)), reply_integer(reply_at(each, 1)) };
    }
    return processes;
}

static void on_status(const redisReply *reply, const struct request *request)
{
    status_callback *done = (status_callback *)request->done;

    if (!reply) {
        done(NULL, request->context);
        return;
    }

    g_autofree struct live_process *workers = read_processes(reply_field(reply, "workers"));
    g_autofree struct live_process *fronts = read_processes(reply_field(reply, "fronts"));
    struct queue_status status = {
        .now_ms = field(reply, "now_ms"),
        .depth = field(reply, "depth"),
        .in_flight = field(reply, "in_flight"),
        .dead_letters = field(reply, "dead_letters"),
        .batches_in_hand = field(reply, "batches_in_hand"),
        .oldest_ms = field(reply, "oldest_ms"),
        .still_ms = field(reply, "still_ms"),
        .answered = field(reply, "answered"),
        .rate = field(reply, "rate"),
        .paused = field(reply, "paused"),
        .database_id = reply_field(reply, "database")->str,
        .worker_count = (int)reply_field(reply, "workers")->elements,
        .front_count = (int)reply_field(reply, "fronts")->elements,
        .workers = workers,
        .fronts = fronts,
        .front_seen_ms_ago = field(reply, "front_seen_ms_ago"),
    };
    g_strlcpy(status.rejection, reply_text(reply_field(reply, "rejection")), sizeof status.rejection);
    for (enum status counted = 0; counted < COUNTED_STATUS_COUNT; counted++)
        status.counters[counted] = field(reply_field(reply, "counters"), statuses[counted].name);
    done(&status, request->context);
}

void queue_read_status(struct queue *queue, status_callback *done, void *context)
{
    request_send(queue, script_call(queue, &status_script),
                 (struct request){ on_status, AS_ANY(done), .context = context });
}

void queue_announce_front(struct queue *queue, const char *name, bool is_leaving, queue_count_callback *done,
                          void *context)
{
    struct redis_command *command = script_call(queue, &fronts_script);

    command->expects_errors = true;
    command_add(command, is_leaving ? "leaving" : "alive");
    command_add(command, name);
    request_count(queue, command, done, context);
}

void queue_forget_fronts(struct queue *queue, queue_count_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &fronts_script);

    command_add(command, "forget");
    request_count(queue, command, done, context);
}

static void on_paused(const redisReply *reply, const struct request *request)
{
    if (reply)
        *(struct stoppages *)request->subject = reply_stoppages(reply_at(reply, 1));
    ((queue_count_callback *)request->done)(reply ? reply_integer(reply_at(reply, 0)) : QUEUE_UNCONFIRMED,
                                            request->context);
}

void queue_set_paused(struct queue *queue, bool paused, struct stoppages *stoppages, queue_count_callback *done,
                      void *context)
{
    struct redis_command *command = script_call(queue, &pause_script);

    command_add(command, paused ? "pause" : "resume");
    request_send(queue, command, (struct request){ on_paused, AS_ANY(done), context, .subject = stoppages });
}
