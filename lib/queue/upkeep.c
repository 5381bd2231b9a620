#include "queue/upkeep.h"

#include "check_in_script.h"
#include "cut_off_script.h"
#include "heartbeat_script.h"
#include "publish_script.h"
#include "queue/request.h"
#include "queue/snapshot.h"
#include "recall_script.h"
#include "trim_script.h"

void queue_heartbeat(struct queue *queue, const char *worker, enum pulse pulse, queue_count_callback *done,
                     void *context)
{
    static const char *const words[] = { "alive", "vouching", "leaving" };
    struct redis_command *command = worker_script_call(queue, &heartbeat_script);

    command_add(command, worker);
    command_add(command, words[pulse]);
    request_count(queue, command, done, context);
}

void gate_progress_clear(struct gate_progress *progress)
{
    g_clear_pointer(&progress->bookmark, g_free);
    stoppages_clear(&progress->stoppages);
}

static void on_checked_in(const redisReply *reply, const struct request *request)
{
    struct gate_progress *progress = request->subject;
    bool is_bound = reply && reply->type == REDIS_REPLY_ARRAY;

    if (is_bound) {
        const redisReply *recalled = reply_at(reply, 4);

        gate_progress_clear(progress);
        *progress = (struct gate_progress){
            .history = reply_history(reply, request->queue),
            .epoch = reply_integer(reply_at(reply, 2)),
            .bookmark = g_strdup(reply_at(reply, 3)->str),
            .wants_winners = recalled->type != REDIS_REPLY_NIL,
            .recalled = reply_integer(recalled),
            .stoppages = reply_stoppages(reply_at(reply, 5)),
            .is_cut_off = reply_integer(reply_at(reply, 6)),
            .told_until_us = reply_integer(reply_at(reply, 7)),
        };
    }
    ((queue_count_callback *)request->done)(reply ? is_bound : QUEUE_UNCONFIRMED, request->context);
}

static void command_add_period(struct redis_command *command, struct period period, int64_t now_ms)
{
    if (period.ended_ms) {
        command_add_integer(command, now_ms - period.began_ms);
        command_add_integer(command, now_ms - period.ended_ms);
    } else {
        command_add(command, "");
        command_add(command, "");
    }
}

void queue_check_in(struct queue *queue, const struct sightings *seen, struct gate_progress *progress,
                    queue_count_callback *done, void *context)
{
    struct redis_command *command = worker_script_call(queue, &check_in_script);
    int64_t now_ms = monotonic_ms();

    command_add_history(command, queue, &progress->history);
    command_add(command, progress->stoppages.pause);
    command_add_period(command, seen->down, now_ms);
    command_add_period(command, seen->up, now_ms);
    command_add_period(command, seen->full, now_ms);
    command_add_integer(command, progress->all_told_in);
    command_add_integer(command, progress->told_until_us);
    request_send(queue, command, (struct request){ on_checked_in, AS_ANY(done), context, .subject = progress });
}

void queue_publish(struct queue *queue, const struct gate_progress *progress, const struct changes *changes,
                   queue_count_callback *done, void *context)
{
    struct redis_command *command = worker_script_call(queue, &publish_script);

    command_add(command, progress->bookmark && progress->epoch == changes->page.epoch ? progress->bookmark : "");
    command_add(command, changes_continue(changes) ? "" : changes->bookmark);
    command_add_integer(command, changes->goods_count);
    command_add_integer(command, changes->group_count);
    command_add_snapshots(command, &changes->page);
    request_count(queue, command, done, context);
}

void queue_recall_winners(struct queue *queue, const struct history *history, int64_t after, int64_t until,
                          const GPtrArray *intent_ids, queue_count_callback *done, void *context)
{
    struct redis_command *command = worker_script_call(queue, &recall_script);

    command_add_integer(command, history->id);
    command_add_integer(command, after);
    if (until == RECALLED_ALL)
        command_add(command, "all");
    else
        command_add_integer(command, until);
    for (guint i = 0; i < intent_ids->len; i++)
        command_add(command, intent_ids->pdata[i]);
    request_count(queue, command, done, context);
}

static void on_cut_off(const redisReply *reply, const struct request *request)
{
    struct list_work *work = request->subject;

    if (reply)
        work->turn = (struct draw_turn){ reply_integer(reply_at(reply, 0)),
                                         { reply_integer(reply_at(reply, 1)), reply_integer(reply_at(reply, 2)) } };
    ((queue_count_callback *)request->done)(reply ? 0 : QUEUE_UNCONFIRMED, request->context);
}

void queue_cut_off(struct queue *queue, const char *worker, struct list_work *work, queue_count_callback *done,
                   void *context)
{
    struct redis_command *command = worker_script_call(queue, &cut_off_script);

    command_add(command, worker);
    for (int i = 0; i < work->due_count; i++) {
        command_add_integer(command, work->due[i].at_ms);
        command_add(command, work->due[i].is_ours ? "ours" : "");
    }
    request_send(queue, command, (struct request){ on_cut_off, AS_ANY(done), context, .subject = work });
}

void queue_trim_results(struct queue *queue, queue_count_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &trim_script);

    command_add_integer(command, queue->config->result_ttl_ms);
    command_add_integer(command, queue->config->max_results);
    request_count(queue, command, done, context);
}
