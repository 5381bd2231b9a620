/* awaiter.h: holds submissions until they are decided or their wait runs out.
 *
 * It polls for a bounded window of ids, so it needs no subscription, and misses nothing across a reconnection. */
#pragma once

#include "queue/gate.h"

struct awaiter {
    struct queue *queue;
    answer_callback *on_answer;
    void *context;
    struct event *timer;
    GQueue waiting;
    struct submission *window[GATE_MAX_SUBMISSIONS]; /* those being asked about */
    int window_count, interval_ms;
    bool is_stopped;
};

void awaiter_init(struct awaiter *awaiter, struct event_base *loop, struct queue *queue, answer_callback *on_answer,
                  void *context);
void awaiter_clear(struct awaiter *awaiter);

/* Answers at once if the submission has no wait, or needs none. Otherwise its wait runs from now. */
void awaiter_add(struct awaiter *awaiter, struct submission *submission);

/* Gives up a submission's wait, begun or not. It is answered later, with what is known by then. */
void awaiter_end_wait(struct submission *submission);

/* Ends every wait, and lets no new one begin. */
void awaiter_stop(struct awaiter *awaiter);
