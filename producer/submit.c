#include "producer/submit.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "producer/awaiter.h"
#include "redis/durability.h"

#define CHECK_LASTS_MS 250
#define PROBLEM_LASTS_MS 20
#define GIVING_UP_LASTS_MS 3000 /* so that the rest of a long file is answered at once */
#define WATCH_EVERY_MS 500
#define PATIENCE_MS 5000 /* above a lease, so that a dead worker's batch is taken over first */
#define BUSY_RETRY_MS 10
#define OUTAGE_RETRY_MS 100
#define CALL_MAX_BYTES (1024 * 1024)
#define NO_REPLICA_CONFIRMED "no replica confirmed the intent in time"

struct submitter {
    struct event_base *loop;
    struct queue *queue;
    struct awaiter awaiter;
    struct event *next_call, *watch;

    GQueue pending;
    struct applicant *call[GATE_MAX_APPLICANTS];
    int call_count, answered_count;
    bool is_calling; /* a check, an admission, a replica's confirmation or a retry is under way */

    struct durability_check check;
    const struct durability_fault *fault;
    bool is_checked, reached;
    int checked_generation;
    int64_t checked_at_ms;

    bool is_patient;
    int64_t progress, patient_until_ms;
};

static void schedule_call(struct submitter *submitter)
{
    submitter->is_calling = false;
    if (submitter->pending.length)
        event_active(submitter->next_call, EV_TIMEOUT, 0); /* after the rest of this turn of the loop */
}

static void renew_patience(struct submitter *submitter)
{
    submitter->patient_until_ms = INT64_MAX;
}

/* Patience starts to run out at the first setback after the queue last moved. */
static void note_setback(struct submitter *submitter)
{
    submitter->patient_until_ms = MIN(submitter->patient_until_ms, monotonic_ms() + PATIENCE_MS);
}

static bool has_patience(const struct submitter *submitter)
{
    return submitter->is_patient && monotonic_ms() < submitter->patient_until_ms;
}

/* Puts all but the first `kept` of the call back in front, to be tried again. */
static void put_back(struct submitter *submitter, int kept, int retry_ms)
{
    while (submitter->call_count > kept)
        g_queue_push_head_link(&submitter->pending, &submission_of(submitter->call[--submitter->call_count])->link);
    note_setback(submitter);
    timer_start(submitter->next_call, retry_ms);
}

static void end_call(struct submitter *submitter, int answered)
{
    if (answered && has_patience(submitter))
        renew_patience(submitter);
    if (answered < submitter->call_count)
        put_back(submitter, answered, BUSY_RETRY_MS);
    else
        schedule_call(submitter); /* first, so that it runs before what the answers set off */
    for (int i = 0; i < answered; i++)
        awaiter_add(&submitter->awaiter, submission_of(submitter->call[i]));
    submitter->call_count = 0;
}

/* Sending the same ids again is safe, whatever became of them. Those in line behind would meet the same fate. */
static void fail_call(struct submitter *submitter, const char *cause)
{
    if (has_patience(submitter)) {
        put_back(submitter, 0, OUTAGE_RETRY_MS);
        return;
    }

    GQueue behind = submitter->pending;
    g_queue_init(&submitter->pending);
    for (int i = 0; i < submitter->call_count; i++)
        submission_fail(submission_of(submitter->call[i]), STATUS_UNAVAILABLE, cause);
    end_call(submitter, submitter->call_count);
    while (behind.length) {
        struct submission *submission = g_queue_pop_head_link(&behind)->data;

        submission_fail(submission, STATUS_UNAVAILABLE, cause);
        awaiter_add(&submitter->awaiter, submission);
    }
}

static void on_replicated(int64_t replicas, void *context)
{
    struct submitter *submitter = context;

    if (replicas > 0)
        end_call(submitter, submitter->answered_count);
    else
        fail_call(submitter, replicas == 0 ? NO_REPLICA_CONFIRMED : redis_failure(submitter->queue->redis));
}

static bool needs_replica(const struct submitter *submitter)
{
    if (redis_durability(submitter->queue->redis) != DURABILITY_REPLICA)
        return false;
    for (int i = 0; i < submitter->answered_count; i++) {
        if (submitter->call[i]->reply.status == STATUS_QUEUED)
            return true;
    }
    return false;
}

static void on_admitted(int answered, int64_t progress, void *context)
{
    struct submitter *submitter = context;

    if (answered == QUEUE_UNCONFIRMED) {
        fail_call(submitter, redis_failure(submitter->queue->redis));
        return;
    }
    submitter->answered_count = answered;
    if (progress != submitter->progress)
        renew_patience(submitter);
    submitter->progress = progress;

    if (needs_replica(submitter))
        queue_await_replica(submitter->queue, on_replicated, submitter);
    else
        end_call(submitter, answered);
}

static void admit(struct submitter *submitter)
{
    size_t bytes = 0;

    while (submitter->pending.length && submitter->call_count < GATE_MAX_APPLICANTS && bytes < CALL_MAX_BYTES) {
        struct submission *submission = g_queue_pop_head_link(&submitter->pending)->data;

        submitter->call[submitter->call_count++] = &submission->applicant;
        bytes += submission_bytes(submission);
    }
    queue_admit(submitter->queue, submitter->call, submitter->call_count, has_patience(submitter), on_admitted,
                submitter);
}

const char *submitter_problem(const struct submitter *submitter)
{
    if (!submitter->reached)
        return redis_failure(submitter->queue->redis);
    return submitter->fault ? submitter->fault->problem : NULL;
}

static void on_checked(bool reached, const struct durability_fault *fault, void *context)
{
    struct submitter *submitter = context;

    if (fault && fault != submitter->fault) {
        log_error("%s", fault->problem);
        log_hint("%s", fault->remedy);
    } else if (reached && !fault && submitter->fault) {
        log_info("Redis keeps what it confirms again");
    }
    submitter->is_checked = true;
    submitter->reached = reached;
    submitter->fault = reached ? fault : submitter->fault;
    submitter->checked_generation = redis_generation(submitter->queue->redis);
    submitter->checked_at_ms = monotonic_ms();

    if (!submitter->pending.length)
        schedule_call(submitter);
    else if (submitter_problem(submitter))
        fail_call(submitter, submitter_problem(submitter));
    else
        admit(submitter);
}

static void check(struct submitter *submitter)
{
    submitter->is_calling = true;
    durability_check(&submitter->check);
}

/* Nothing is admitted over a connection that has not been checked, and lately. */
static void on_next_call(evutil_socket_t unused, short what, void *context)
{
    struct submitter *submitter = context;
    const char *problem = submitter_problem(submitter);
    int64_t age_ms = monotonic_ms() - submitter->checked_at_ms;
    bool has_given_up = submitter->is_patient && !has_patience(submitter);

    submitter->is_calling = true;
    if (problem && age_ms < (has_given_up ? GIVING_UP_LASTS_MS : PROBLEM_LASTS_MS))
        fail_call(submitter, problem);
    else if (problem || age_ms > CHECK_LASTS_MS ||
             redis_generation(submitter->queue->redis) != submitter->checked_generation)
        check(submitter);
    else
        admit(submitter);
}

void submitter_add(struct submitter *submitter, struct submission *submission)
{
    g_queue_push_tail_link(&submitter->pending, &submission->link);
    if (!submitter->is_calling)
        schedule_call(submitter);
}

static void on_watch(evutil_socket_t unused, short what, void *context)
{
    struct submitter *submitter = context;

    if (!submitter->is_calling && !submitter->pending.length)
        check(submitter);
}

void submitter_keep_watch(struct submitter *submitter)
{
    timer_start(submitter->watch, WATCH_EVERY_MS);
}

bool submitter_may_start(struct submitter *submitter)
{
    check(submitter);
    loop_run_until(submitter->loop, &submitter->is_checked);
    if (!submitter->reached)
        return !redis_is_misconfigured(submitter->queue->redis);
    if (!submitter->fault)
        renew_patience(submitter);
    return !submitter->fault || !submitter->fault->is_setting;
}

void submitter_stop_waiting(struct submitter *submitter)
{
    awaiter_stop(&submitter->awaiter);
}

struct queue *submitter_queue(const struct submitter *submitter)
{
    return submitter->queue;
}

struct submitter *submitter_new(struct event_base *loop, const struct config *config, bool is_patient,
                                answer_callback *on_answer, void *context)
{
    struct queue *queue = queue_new(loop, config);

    if (!queue)
        return NULL;

    struct submitter *submitter = g_new0(struct submitter, 1);
    submitter->loop = loop;
    submitter->queue = queue;
    submitter->is_patient = is_patient;
    submitter->next_call = evtimer_new(loop, on_next_call, submitter);
    submitter->watch = event_new(loop, -1, EV_PERSIST, on_watch, submitter);
    submitter->check = (struct durability_check){ queue->redis, on_checked, .context = submitter };
    awaiter_init(&submitter->awaiter, loop, queue, on_answer, context);
    return submitter;
}

void submitter_free(struct submitter *submitter)
{
    awaiter_clear(&submitter->awaiter);
    event_free(submitter->next_call);
    event_free(submitter->watch);
    queue_free(submitter->queue);
    g_free(submitter);
}
