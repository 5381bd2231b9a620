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
#define GATHER_MS 1
#define BUSY_RETRY_MS 10
#define OUTAGE_RETRY_MS 100
#define CALL_MAX_BYTES (1024 * 1024)
#define CALL_MAX_WAITERS 400  /* of a front: a crowd in one piece keeps only one program busy at a time */
#define REPEAT_FAULT_MS 60000 /* a Redis at its limit is full and not full by turns */

/* One trip to the gate, and on to the replicas if that is asked for. */
struct call {
    struct submitter *submitter;
    int count; /* 0 while not in use */
    int answered;
    struct confirmation confirmation;
    struct submission *submissions[GATE_MAX_SUBMISSIONS];
};

struct submitter {
    struct event_base *loop;
    struct queue *queue;
    struct awaiter awaiter;
    struct event *next_call, *watch;

    GQueue pending;
    struct call calls[2]; /* so that one is ready for Redis while it syncs the other */
    bool is_held;         /* by a check of Redis, or a pause before a retry */

    GQueue lookups; /* which only read, and so wait for no check */
    struct call lookup_call;
    struct event *next_lookup;

    struct durability_check check;
    const struct durability_fault *fault, *logged_fault;
    int64_t quiet_until_ms;
    bool owes_all_clear, is_quiet;
    bool is_checked, reached;
    int checked_generation;
    int64_t checked_at_ms;

    bool is_patient;
    int64_t progress, patient_until_ms;
};

/* A patient submitter makes one call at a time, or a later one could overtake those who were told to wait. For any
 * other, a second call must be as large as the first, since a small one costs Redis as much of a sync. */
static struct call *spare_call(struct submitter *submitter)
{
    struct call *spare = &submitter->calls[submitter->calls[0].count > 0];
    guint under_way = submitter->calls[0].count + submitter->calls[1].count;

    if (spare->count || (under_way && (submitter->is_patient || submitter->pending.length < under_way)))
        return NULL;
    return spare;
}

/* Callers with a pool of connections send again as soon as they are answered. Waiting a moment for them all keeps them
 * in one batch, where the first few would otherwise take a round of three syncs to themselves. */
static void schedule_call(struct submitter *submitter)
{
    if (!submitter->pending.length || submitter->is_held || !spare_call(submitter))
        return;
    if (submitter->is_patient || (int)submitter->pending.length >= submitter->awaiter.just_decided)
        event_active(submitter->next_call, EV_TIMEOUT, 0); /* after the rest of this turn of the loop */
    else if (!evtimer_pending(submitter->next_call, NULL))
        timer_start(submitter->next_call, GATHER_MS);
}

static void renew_patience(struct submitter *submitter)
{
    submitter->patient_until_ms = INT64_MAX;
}

static bool has_patience(const struct submitter *submitter)
{
    return submitter->is_patient && monotonic_ms() < submitter->patient_until_ms;
}

/* Patience starts to run out at the first setback after the queue last moved. */
static void retry_later(struct submitter *submitter, int delay_ms)
{
    submitter->patient_until_ms = MIN(submitter->patient_until_ms, monotonic_ms() + PATIENCE_MS);
    submitter->is_held = true;
    timer_start(submitter->next_call, delay_ms);
}

/* Frees the call, and puts all but its first `kept` back at the front of the line. */
static void put_back(struct call *call, int kept)
{
    while (call->count > kept)
        g_queue_push_head_link(&call->submitter->pending, &call->submissions[--call->count]->link);
    call->count = 0;
}

static void end_call(struct call *call)
{
    struct submitter *submitter = call->submitter;

    if (call->answered && has_patience(submitter))
        renew_patience(submitter);
    if (call->answered < call->count)
        retry_later(submitter, BUSY_RETRY_MS);
    put_back(call, call->answered);
    schedule_call(submitter); /* first, so that it runs before what the answers set off */
    for (int i = 0; i < call->answered; i++)
        awaiter_add(&submitter->awaiter, call->submissions[i]);
}

/* Sending the same ids again is safe, whatever became of them. */
static void fail_pending(struct submitter *submitter, const char *cause)
{
    if (has_patience(submitter)) {
        retry_later(submitter, OUTAGE_RETRY_MS);
        return;
    }
    while (submitter->pending.length) {
        struct submission *submission = g_queue_pop_head_link(&submitter->pending)->data;

        submission_fail(submission, STATUS_UNAVAILABLE, cause);
        awaiter_add(&submitter->awaiter, submission);
    }
}

/* Those in line behind it would meet the same fate. */
static void fail_call(struct call *call, const char *cause)
{
    put_back(call, 0);
    fail_pending(call->submitter, cause);
}

static void on_confirmed(const char *failure, void *context)
{
    struct call *call = context;
    struct submitter *submitter = call->submitter;

    if (failure) {
        fail_call(call, failure);
        return;
    }
    end_call(call);
    if (redis_durability(submitter->queue->redis) == DURABILITY_REPLICA)
        awaiter_look_again(&submitter->awaiter); /* a worker may have been quicker than the replicas */
}

static bool has_queued(const struct call *call)
{
    for (int i = 0; i < call->answered; i++) {
        if (call->submissions[i]->reply.status == STATUS_QUEUED)
            return true;
    }
    return false;
}

static void on_admitted(int answered, int64_t progress, void *context)
{
    struct call *call = context;
    struct submitter *submitter = call->submitter;

    if (answered == QUEUE_UNCONFIRMED) {
        fail_call(call, redis_failure(submitter->queue->redis));
        return;
    }
    call->answered = answered;
    if (progress != submitter->progress)
        renew_patience(submitter);
    submitter->progress = progress;

    call->confirmation = (struct confirmation){ &submitter->check, on_confirmed, .context = call };
    if (has_queued(call))
        durability_confirm(&call->confirmation);
    else
        end_call(call);
}

static void admit(struct submitter *submitter)
{
    struct call *call = spare_call(submitter);
    size_t bytes = 0;
    int waiters = 0;

    if (!call || !submitter->pending.length)
        return;
    call->submitter = submitter;
    submitter->awaiter.just_decided = 0;
    while (submitter->pending.length && call->count < GATE_MAX_SUBMISSIONS && bytes < CALL_MAX_BYTES &&
           waiters < CALL_MAX_WAITERS) {
        struct submission *submission = g_queue_pop_head_link(&submitter->pending)->data;

        call->submissions[call->count++] = submission;
        bytes += submission_bytes(submission);
        waiters += submission->wait_ms && !submitter->is_patient;
    }
    queue_admit(submitter->queue, call->submissions, call->count, has_patience(submitter), on_admitted, call);
    schedule_call(submitter);
}

const char *submitter_problem(const struct submitter *submitter)
{
    if (!submitter->reached)
        return redis_failure(submitter->queue->redis);
    return submitter->fault ? submitter->fault->problem : NULL;
}

/* The gate of a full Redis still repeats decisions, and says "busy" itself. */
static const char *obstacle(const struct submitter *submitter)
{
    return submitter->reached && submitter->fault && submitter->fault->is_full ? NULL : submitter_problem(submitter);
}

static void log_change(struct submitter *submitter, const struct durability_fault *fault)
{
    if (!fault) {
        if (submitter->owes_all_clear)
            log_info("Redis takes and keeps writes again");
        submitter->owes_all_clear = false;
    } else if (fault != submitter->logged_fault || at_most_every(REPEAT_FAULT_MS, &submitter->quiet_until_ms)) {
        log_error("%s", fault->problem);
        log_hint("%s", fault->remedy);
        submitter->logged_fault = fault;
        submitter->quiet_until_ms = fault->is_full ? monotonic_ms() + REPEAT_FAULT_MS : 0;
        submitter->owes_all_clear = true;
    }
}

static void on_checked(bool reached, const struct durability_fault *fault, void *context)
{
    struct submitter *submitter = context;

    if (reached && fault != submitter->fault && !submitter->is_quiet)
        log_change(submitter, fault);
    submitter->is_checked = true;
    submitter->reached = reached;
    submitter->fault = reached ? fault : submitter->fault;
    submitter->checked_generation = redis_generation(submitter->queue->redis);
    submitter->checked_at_ms = monotonic_ms();
    submitter->is_held = false;

    if (obstacle(submitter))
        fail_pending(submitter, obstacle(submitter));
    else
        admit(submitter);
}

static void check(struct submitter *submitter)
{
    submitter->is_held = true;
    event_del(submitter->next_call);
    durability_check(&submitter->check);
}

/* Nothing is admitted over a connection that has not been checked, and lately. */
static void on_next_call(evutil_socket_t unused, short what, void *context)
{
    struct submitter *submitter = context;
    const char *problem = obstacle(submitter);
    int64_t age_ms = monotonic_ms() - submitter->checked_at_ms;
    bool has_given_up = submitter->is_patient && !has_patience(submitter);

    submitter->is_held = false;
    if (problem && age_ms < (has_given_up ? GIVING_UP_LASTS_MS : PROBLEM_LASTS_MS))
        fail_pending(submitter, problem);
    else if (problem || age_ms > CHECK_LASTS_MS ||
             redis_generation(submitter->queue->redis) != submitter->checked_generation)
        check(submitter);
    else
        admit(submitter);
}

static void on_looked_up(int64_t found, void *context)
{
    struct submitter *submitter = context;
    struct call *call = &submitter->lookup_call;

    for (int i = 0; i < call->count; i++) {
        struct submission *submission = call->submissions[i];

        if (found == QUEUE_UNCONFIRMED)
            submission_fail(submission, STATUS_UNAVAILABLE, redis_failure(submitter->queue->redis));
        awaiter_add(&submitter->awaiter, submission);
    }
    call->count = 0;
    event_active(submitter->next_lookup, EV_TIMEOUT, 0);
}

static void on_next_lookup(evutil_socket_t unused, short what, void *context)
{
    struct submitter *submitter = context;
    struct call *call = &submitter->lookup_call;

    if (call->count || !submitter->lookups.length)
        return;
    while (submitter->lookups.length && call->count < GATE_MAX_SUBMISSIONS) {
        struct submission *submission = g_queue_pop_head_link(&submitter->lookups)->data;

        submission->reply.status = STATUS_NOT_FOUND; /* unless it is */
        call->submissions[call->count++] = submission;
    }
    queue_find_decisions(submitter->queue, call->submissions, call->count, on_looked_up, submitter);
}

void submitter_add(struct submitter *submitter, struct submission *submission)
{
    if (submission->members) {
        g_queue_push_tail_link(&submitter->pending, &submission->link);
        schedule_call(submitter);
    } else {
        g_queue_push_tail_link(&submitter->lookups, &submission->link);
        event_active(submitter->next_lookup, EV_TIMEOUT, 0);
    }
}

static void on_watch(evutil_socket_t unused, short what, void *context)
{
    struct submitter *submitter = context;

    if (!submitter->is_held)
        check(submitter);
}

void submitter_keep_watch(struct submitter *submitter)
{
    timer_start(submitter->watch, WATCH_EVERY_MS);
}

void submitter_keep_quiet(struct submitter *submitter)
{
    submitter->is_quiet = true;
    redis_keep_quiet(submitter->queue->redis);
}

bool submitter_may_start(struct submitter *submitter)
{
    check(submitter);
    loop_run_until(submitter->loop, &submitter->is_checked);
    if (!submitter->reached)
        return redis_failure_status(submitter->queue->redis) == EXIT_UNAVAILABLE;
    if (!obstacle(submitter))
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
    struct queue *queue = queue_new(loop, &config->redis, &config->queue);

    if (!queue)
        return NULL;

    struct submitter *submitter = g_new0(struct submitter, 1);
    submitter->loop = loop;
    submitter->queue = queue;
    submitter->is_patient = is_patient;
    submitter->next_call = evtimer_new(loop, on_next_call, submitter);
    submitter->next_lookup = evtimer_new(loop, on_next_lookup, submitter);
    submitter->watch = event_new(loop, -1, EV_PERSIST, on_watch, submitter);
    submitter->check = (struct durability_check){ queue->redis, on_checked, .context = submitter };
    if (!awaiter_init(&submitter->awaiter, loop, &config->redis, queue, on_answer, context))
        g_clear_pointer(&submitter, submitter_free);
    return submitter;
}

void submitter_free(struct submitter *submitter)
{
    awaiter_clear(&submitter->awaiter);
    event_free(submitter->next_call);
    event_free(submitter->next_lookup);
    event_free(submitter->watch);
    queue_free(submitter->queue);
    g_free(submitter);
}
