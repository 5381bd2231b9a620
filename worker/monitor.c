#include "worker/monitor.h"

#include <inttypes.h>

#include "core/clock.h"
#include "core/loop.h"

#define STALLED_AFTER_MS 10000
#define LOG_DEAD_LETTERS_EVERY_MS 10000

static void count_dead_letter(struct worker *worker, const struct queued_intent *queued)
{
    static int64_t quiet_until_ms;

    worker->counts.dead_letters++;
    if (at_most_every(LOG_DEAD_LETTERS_EVERY_MS, &quiet_until_ms))
        log_warning("an entry became a dead letter (%s); \"orderq-admin dead list\" shows them all",
                    queued->fault ? queued->fault : "conflict");
}

void monitor_count_batch(struct worker *worker, const struct batch *batch, int64_t now_ms)
{
    worker->counts.batches++;
    FOR_EACH_QUEUED (queued, batch) {
        if (is_dead_letter(queued)) {
            count_dead_letter(worker, queued);
        } else if (queued->decision->reply.intent == &queued->intent) {
            worker->counts.decisions[queued->decision->reply.status]++;
            if (queued->intent.queued_at_ms != NO_STAMP)
                histogram_observe(&worker->counts.delay, now_ms - queued->intent.queued_at_ms);
        }
    }
}

void monitor_take_status(struct worker *worker, const struct queue_status *status)
{
    worker->redis_up = status != NULL;
    if (!status)
        return;
    if (status->paused != worker->status.paused)
        log_info(status->paused ? "the queue is paused" : "the queue is resumed");
    if (status->paused || status->depth + status->in_flight == 0 || status->answered != worker->status.answered)
        worker->moved_at_ms = monotonic_ms();
    worker->status = *status;
    worker->status.workers = NULL;
    worker->status.database_id = NULL;
}

/* NULL if healthy. */
static const char *find_problem(const struct worker *worker)
{
    if (!worker->redis_up)
        return "Redis is unavailable";
    if (!worker->postgres_up)
        return "PostgreSQL is unavailable";
    if (monotonic_ms() - worker->moved_at_ms > STALLED_AFTER_MS)
        return "intents are waiting and none is being decided";
    return NULL;
}

void monitor_tell_systemd(const struct worker *worker)
{
    const char *problem = find_problem(worker);

    loop_set_status("%s; %" PRId64 " waiting, %" PRId64 " decided a second, %" PRId64 " dead letters",
                    problem                 ? problem
                    : worker->status.paused ? "Paused"
                                            : "Running",
                    worker->status.depth, worker->status.rate, worker->status.dead_letters);
}

static void get_health(struct http_request *request, struct span parameter, void *worker)
{
    http_reply_health(request, find_problem(worker));
}

static void get_metrics(struct http_request *request, struct span parameter, void *context)
{
    const struct worker *worker = context;
    g_autoptr(GString) out = g_string_new(NULL);

    metrics_family(out, "orderq_decisions_total", "Decisions made by this worker.", "counter");
    for (enum status status = 0; status < DECISION_STATUS_COUNT; status++)
        metrics_labelled(out, "orderq_decisions_total", "status", statuses[status].name,
                         worker->counts.decisions[status]);
    metrics_histogram(out, "orderq_decision_delay_seconds", "Time from queued to decided.", &worker->counts.delay);
    metrics_counter(out, "orderq_batches_total", "Batches acknowledged by this worker.", worker->counts.batches);
    metrics_counter(out, "orderq_dead_letters_made_total", "Dead letters made by this worker.",
                    worker->counts.dead_letters);
    metrics_counter(out, "orderq_expired_orders_total", "Orders expired by this worker.", worker->counts.expired);
    metrics_gauge(out, "orderq_queue_depth", "Intents waiting in the queue.", worker->status.depth);
    metrics_gauge(out, "orderq_queue_max_depth", "The setting queue.max_depth.", worker->config->queue.max_depth);
    metrics_gauge(out, "orderq_in_flight", "Intents taken by any worker, not yet answered.", worker->status.in_flight);
    metrics_gauge(out, "orderq_dead_letters", "Dead letters that await an operator.", worker->status.dead_letters);
    metrics_gauge(out, "orderq_paused", "Whether the queue is paused.", worker->status.paused);
    metrics_gauge(out, "orderq_healthy", "Whether /healthz answers 200.", !find_problem(worker));
    metrics_gauge(out, "orderq_redis_up", "Whether Redis answers.", worker->redis_up);
    metrics_gauge(out, "orderq_postgres_up", "Whether PostgreSQL answers and is writable.", worker->postgres_up);
    metrics_reply(request, out);
}

const struct route monitor_routes[] = {
    { "GET", "/healthz", get_health, HTTP_ACCESS_PUBLIC },
    { "GET", "/metrics", get_metrics, HTTP_ACCESS_READ },
    { 0 },
};
