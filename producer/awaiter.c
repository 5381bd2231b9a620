#include "producer/awaiter.h"

#include "core/clock.h"
#include "core/loop.h"

#define POLL_MS 25                  /* while the bell is silent */
#define LOOK_WITHIN_MS 250          /* in case places have shifted, as when an operator removes entries */
#define MISSES_FOR_A_MS_OF_REST 250 /* so that those far back in a long queue take little of Redis's time */

static void answer(const struct awaiter *awaiter, struct submission *submission)
{
    submission->is_answered = true;
    awaiter->on_answer(submission, awaiter->context);
}

static bool is_over(const struct awaiter *awaiter, const struct submission *submission, int64_t now_ms)
{
    return !submission_is_undecided(submission) || now_ms >= submission->deadline_ms || awaiter->is_stopped;
}

static void plan_look(struct awaiter *awaiter)
{
    if (!awaiter->waiting.length)
        return;
    bell_listen(awaiter->bell);
    timer_start(awaiter->timer, awaiter->unseen > 0 ? MAX(awaiter->rest_until_ms - monotonic_ms(), 0) : POLL_MS);
}

void awaiter_look_again(struct awaiter *awaiter)
{
    /* With nobody waiting, a ring may be for one whose admission we have yet to read. */
    awaiter->unseen = MAX((int)awaiter->waiting.length + awaiter->window_count, 1);
    if (!awaiter->window_count)
        plan_look(awaiter);
}

static void on_ring(int64_t next_place, void *context)
{
    struct awaiter *awaiter = context;

    awaiter->next_place = next_place;
    awaiter_look_again(awaiter);
}

static void answer_or_keep(struct awaiter *awaiter, struct submission *submission, int64_t now_ms)
{
    submission->look_by_ms = now_ms + LOOK_WITHIN_MS;
    if (is_over(awaiter, submission, now_ms))
        answer(awaiter, submission);
    else
        g_queue_push_tail_link(&awaiter->waiting, &submission->link);
}

/* Those still undecided go to the back, so that everybody's turn comes. */
static void on_looked(int64_t found, void *context)
{
    struct awaiter *awaiter = context;
    int64_t now_ms = monotonic_ms();

    awaiter->just_decided += (int)MAX(found, 0);
    for (int i = 0; i < awaiter->window_count; i++)
        answer_or_keep(awaiter, awaiter->window[i], now_ms);
    if (found == GATE_MAX_SUBMISSIONS)
        awaiter->unseen = MAX(awaiter->unseen, 1);
    awaiter->rest_until_ms = now_ms + (awaiter->window_count - found) / MISSES_FOR_A_MS_OF_REST;
    awaiter->window_count = 0;
    plan_look(awaiter);
}

static void look(evutil_socket_t unused, short what, void *context)
{
    struct awaiter *awaiter = context;
    int64_t now_ms = monotonic_ms();

    if (!awaiter->unseen) /* so this is the poll */
        awaiter->next_place = INT64_MAX;
    for (guint left = awaiter->waiting.length; left && awaiter->window_count < GATE_MAX_SUBMISSIONS; left--) {
        struct submission *submission = g_queue_pop_head_link(&awaiter->waiting)->data;

        if (submission->place < awaiter->next_place || now_ms >= MIN(submission->look_by_ms, submission->deadline_ms))
            awaiter->window[awaiter->window_count++] = submission;
        else
            g_queue_push_tail_link(&awaiter->waiting, &submission->link);
        awaiter->unseen = MAX(awaiter->unseen - 1, 0);
    }
    if (awaiter->window_count)
        queue_find_decisions(awaiter->queue, awaiter->window, awaiter->window_count, on_looked, awaiter);
    else
        plan_look(awaiter);
}

void awaiter_add(struct awaiter *awaiter, struct submission *submission)
{
    int64_t now_ms = submission->wait_ms ? monotonic_ms() : 0;
    bool was_idle = !awaiter->waiting.length && !awaiter->window_count;

    submission->deadline_ms = now_ms + submission->wait_ms;
    answer_or_keep(awaiter, submission, now_ms);
    if (was_idle)
        plan_look(awaiter);
}

void awaiter_end_wait(struct submission *submission)
{
    submission->wait_ms = submission->deadline_ms = 0;
}

void awaiter_stop(struct awaiter *awaiter)
{
    awaiter->is_stopped = true;
    event_del(awaiter->timer);
    while (awaiter->waiting.length)
        answer(awaiter, g_queue_pop_head_link(&awaiter->waiting)->data);
}

bool awaiter_init(struct awaiter *awaiter, struct event_base *loop, const struct redis_config *redis,
                  struct queue *queue, answer_callback *on_answer, void *context)
{
    awaiter->queue = queue;
    awaiter->on_answer = on_answer;
    awaiter->context = context;
    awaiter->timer = evtimer_new(loop, look, awaiter);
    awaiter->bell = bell_new(loop, redis, queue, on_ring, awaiter);
    return awaiter->bell != NULL;
}

void awaiter_clear(struct awaiter *awaiter)
{
    g_clear_pointer(&awaiter->bell, bell_free);
    event_free(awaiter->timer);
}
