#include "producer/front.h"

#include "core/clock.h"
#include "http/metrics.h"
#include "producer/awaiter.h"
#include "producer/goods.h"

#define MAX_WAIT_S 300

static void send_reply(struct front *front, struct http_request *request, const struct reply *reply)
{
    front->tally->replies[reply->status]++;
    reply_append_json(g_string_truncate(front->body, 0), reply);
    http_reply(request, statuses[reply->status].http_code, HTTP_JSON,
               (struct span){ front->body->str, front->body->len });
}

/* A request outlives its client, so this is also where one that hung up is freed. */
static void on_answer(struct submission *submission, void *context)
{
    struct front *front = context;

    send_reply(front, submission->context, &submission->reply);
    front->tally->waiting -= submission->wait_ms > 0;
    front->tally->ended++;
    submission_free(submission);
}

/* Its place is free at once. The intent stays queued. */
static void on_hang_up(void *submission, void *context)
{
    struct front *front = context;

    front->tally->waiting--;
    awaiter_end_wait(submission);
}

static bool take_waiting_place(const struct front *front)
{
    int64_t taken = front->tally->waiting;

    while (taken < front->config->http.max_waiting) {
        if (atomic_compare_exchange_weak(&front->tally->waiting, &taken, taken + 1))
            return true;
    }
    return false;
}

static void submit(struct front *front, struct http_request *request, struct submission *submission)
{
    g_autofree char *wait = http_query(request, "wait");

    if (wait && !seconds_parse(wait, MAX_WAIT_S * 1000, &submission->wait_ms))
        submission_fail(submission, STATUS_INVALID,
                        "wait must be a number of seconds, from 0 to " G_STRINGIFY(MAX_WAIT_S));
    if (submission->wait_ms && take_waiting_place(front))
        http_on_hang_up(request, on_hang_up, submission, front);
    else
        submission->wait_ms = 0;
    front->tally->begun++;
    submission->context = request;
    if (submission->is_answered)
        on_answer(submission, front);
    else
        submitter_add(front->submitter, submission);
}

static void post_intent(struct http_request *request, struct span parameter, void *front)
{
    if (http_body_is_json(request))
        submit(front, request, submission_new(http_body(request), INTENT_FROM_REQUEST));
    else
        http_reply_error(request, 415, "a POST needs the header Content-Type: " HTTP_JSON);
}

static void get_intent(struct http_request *request, struct span id, void *front)
{
    submit(front, request, submission_new_lookup(id));
}

struct goods_request {
    struct front *front;
    struct submission *lookup; /* of the goods or group, whose faults are answered as an intent's are */
    bool is_group;
    int64_t offset;
};

static void on_goods(bool is_confirmed, const struct goods_page *page, void *context)
{
    g_autofree struct goods_request *asked = context;
    struct front *front = asked->front;
    struct submission *lookup = asked->lookup;

    if (!page) {
        if (is_confirmed)
            submission_fail(lookup, STATUS_NOT_FOUND, NULL);
        else
            submission_fail(lookup, STATUS_UNAVAILABLE, redis_failure(submitter_queue(front->submitter)->redis));
        on_answer(lookup, front);
        return;
    }
    http_reply_json(lookup->context, 200,
                    asked->is_group ? describe_group(page, asked->offset) : describe_goods(page, 0));
    submission_free(lookup);
    front->tally->ended++;
}

static void read_goods(struct http_request *request, struct goods_request asked)
{
    asked.lookup->context = request;
    asked.front->tally->begun++;
    if (asked.lookup->is_answered)
        on_answer(asked.lookup, asked.front);
    else
        queue_read_goods(submitter_queue(asked.front->submitter), asked.is_group, asked.lookup->intent.id, asked.offset,
                         on_goods, g_memdup2(&asked, sizeof asked));
}

static void get_goods(struct http_request *request, struct span id, void *front)
{
    read_goods(request, (struct goods_request){ front, submission_new_lookup(id), .is_group = false });
}

static void get_group(struct http_request *request, struct span parameter, void *front)
{
    g_autofree char *group = http_query(request, "group");
    g_autofree char *offset = http_query(request, "offset");
    struct goods_request asked = { front, submission_new_lookup(span_of(group ? group : "")), .is_group = true };

    if (!group)
        submission_fail(asked.lookup, STATUS_INVALID, "name a group, as in /v1/goods?group=hall");
    else if (offset && !text_to_count(offset, 0, INT32_MAX, &asked.offset))
        submission_fail(asked.lookup, STATUS_INVALID, "offset must be a whole number");
    read_goods(request, asked);
}

static void get_health(struct http_request *request, struct span parameter, void *context)
{
    const struct front *front = context;

    /* Anyone may ask, so the cause, which names hosts, stays in the log. */
    http_reply_health(request, submitter_problem(front->submitter) ? "Redis is unavailable, or not durable" : NULL);
}

static void get_metrics(struct http_request *request, struct span parameter, void *context)
{
    const struct front *front = context;
    g_autoptr(GString) out = g_string_new(NULL);

    metrics_family(out, "orderq_replies_total", "Replies sent by this front.", "counter");
    for (enum status status = 0; status < STATUS_COUNT; status++)
        metrics_labelled(out, "orderq_replies_total", "status", statuses[status].name, front->tally->replies[status]);
    metrics_gauge(out, "orderq_waiting_requests", "Requests held for a decision.", front->tally->waiting);
    metrics_gauge(out, "orderq_redis_up", "Whether Redis answers and is durable.",
                  !submitter_problem(front->submitter));
    metrics_reply(request, out);
}

const struct route front_routes[] = {
    { "POST", "/v1/intents", post_intent, HTTP_ACCESS_WRITE },
    { "GET", "/v1/intents/*", get_intent, HTTP_ACCESS_WRITE },
    { "GET", "/v1/goods", get_group, HTTP_ACCESS_READ },
    { "GET", "/v1/goods/*", get_goods, HTTP_ACCESS_READ },
    { "GET", "/healthz", get_health, HTTP_ACCESS_PUBLIC },
    { "GET", "/metrics", get_metrics, HTTP_ACCESS_READ },
    { 0 },
};

bool front_init(struct front *front, struct event_base *loop, const struct config *config, struct tally *tally)
{
    *front = (struct front){ config, tally, submitter_new(loop, config, false, on_answer, front), g_string_new(NULL) };
    if (front->submitter)
        submitter_keep_watch(front->submitter);
    return front->submitter != NULL;
}

void front_clear(struct front *front)
{
    g_clear_pointer(&front->submitter, submitter_free);
    g_string_free(front->body, TRUE);
}
