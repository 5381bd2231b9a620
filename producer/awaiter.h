/* awaiter.h: holds submissions until they are decided or their wait runs out.
 *
 * It looks for their decisions, a bounded window of ids at a time, when the bell rings and says that workers have got
 * as far as them. It also polls, so that a ring that is missed costs only time. */
#pragma once

#include "queue/bell.h"
#include "queue/gate.h"

struct awaiter {
    struct queue *queue;
    answer_callback *on_answer;
    void *context;
    struct bell *bell;
    struct event *timer; /* for the next look; pending if anybody waits and no look is under way */
    GQueue waiting;
    struct submission *window[GATE_MAX_SUBMISSIONS]; /* those being asked about */
    int window_count;
    int unseen;         /* how many have not been considered since the last ring */
    int64_t next_place; /* as that told it */
    int just_decided;   /* waits that a decision has ended since the owner last cleared this */
    int64_t rest_until_ms;
    bool is_stopped;
};

/* Fails as bell_new does, and must be cleared even then. */
bool awaiter_init(struct awaiter *awaiter, struct event_base *loop, const struct redis_config *redis,
                  struct queue *queue, answer_callback *on_answer, void *context);
void awaiter_clear(struct awaiter *awaiter);

/* Answers at once if the submission has no wait, or needs none. Otherwise its wait runs from now. */
void awaiter_add(struct awaiter *awaiter, struct submission *submission);

/* As if the bell had rung. */
void awaiter_look_again(struct awaiter *awaiter);

/* Gives up a submission's wait, begun or not. It is answered later, with what is known by then. */
void awaiter_end_wait(struct submission *submission);

/* Ends every wait, and lets no new one begin. */
void awaiter_stop(struct awaiter *awaiter);
