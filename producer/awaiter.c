#include "producer/awaiter.h"

#include "core/clock.h"
#include "core/loop.h"

#define SHORTEST_INTERVAL_MS 2
#define LONGEST_INTERVAL_MS 25

static void answer(const struct awaiter *awaiter, struct submission *submission)
{
    submission->is_answered = true;
    awaiter->on_answer(submission, awaiter->context);
}

static bool is_over(const struct awaiter *awaiter, const struct submission *submission, int64_t now_ms)
{
    return !submission_is_undecided(submission) || now_ms >= submission->deadline_ms || awaiter->is_stopped;
}

/* Those still undecided go to the back, so that everybody's turn comes. */
static void on_polled(int64_t found, void *context)
{
    struct awaiter *awaiter = context;
    int64_t now_ms = monotonic_ms();

    for (int i = 0; i < awaiter->window_count; i++) {
        struct submission *submission = awaiter->window[i];

        if (is_over(awaiter, submission, now_ms))
            answer(awaiter, submission);
        else
            g_queue_push_tail_link(&awaiter->waiting, &submission->link);
    }
    awaiter->interval_ms = found > 0 ? SHORTEST_INTERVAL_MS : MIN(awaiter->interval_ms + 1, LONGEST_INTERVAL_MS);
    if (awaiter->waiting.length)
        timer_start(awaiter->timer, found == GATE_MAX_SUBMISSIONS ? 0 : awaiter->interval_ms);
    awaiter->window_count = 0;
}

static void poll_window(evutil_socket_t unused, short what, void *context)
{
    struct awaiter *awaiter = context;

    while (awaiter->waiting.length && awaiter->window_count < GATE_MAX_SUBMISSIONS) {
        struct submission *submission = g_queue_pop_head_link(&awaiter->waiting)->data;
        awaiter->window[awaiter->window_count++] = submission;
    }
    queue_find_decisions(awaiter->queue, awaiter->window, awaiter->window_count, on_polled, awaiter);
}

void awaiter_add(struct awaiter *awaiter, struct submission *submission)
{
    int64_t now_ms = submission->wait_ms ? monotonic_ms() : 0;

    submission->deadline_ms = now_ms + submission->wait_ms;
    if (is_over(awaiter, submission, now_ms)) {
        answer(awaiter, submission);
        return;
    }
    awaiter->interval_ms = SHORTEST_INTERVAL_MS;
    if (!awaiter->waiting.length && !awaiter->window_count)
        timer_start(awaiter->timer, awaiter->interval_ms);
    g_queue_push_tail_link(&awaiter->waiting, &submission->link);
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

void awaiter_init(struct awaiter *awaiter, struct event_base *loop, struct queue *queue, answer_callback *on_answer,
                  void *context)
{
    awaiter->queue = queue;
    awaiter->on_answer = on_answer;
    awaiter->context = context;
    awaiter->timer = evtimer_new(loop, poll_window, awaiter);
}

void awaiter_clear(struct awaiter *awaiter)
{
    event_free(awaiter->timer);
}
