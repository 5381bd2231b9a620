#include "worker/monitor.h"

#include <inttypes.h>

#include "core/clock.h"
#include "core/loop.h"
#include "health/problems.h"

#define READ_DATABASE_EVERY_MS 2000
#define GOODS_IN_METRICS "100"
#define LOG_DEAD_LETTERS_EVERY_MS 10000

/* Reads what only metrics need of PostgreSQL, on a connection of its own so that no scrape waits and no sale does. */
struct monitor {
    struct store *store;
    struct event *timer;
    json_t *health, *on_sale; /* NULL unless the latest reading gave them */
};

static void on_database(enum store_outcome outcome, const struct rows *rows, void *context)
{
    struct monitor *monitor = context;

    json_decref(monitor->health);
    json_decref(monitor->on_sale);
    monitor->health = rows ? json_loads(rows_text(rows, 0, 0), 0, NULL) : NULL;
    monitor->on_sale = rows ? json_loads(rows_text(rows, 0, 1), 0, NULL) : NULL;
    timer_start(monitor->timer, READ_DATABASE_EVERY_MS);
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
    struct monitor *monitor = context;

    store_call(monitor->store, query_new("SELECT orderq.health(), orderq.goods_on_sale(" GOODS_IN_METRICS ")"),
               on_database, monitor);
}

struct monitor *monitor_new(struct worker *worker)
{
    struct store *store = worker_new_store(worker);

    if (!store)
        return NULL;

    struct monitor *monitor = g_new0(struct monitor, 1);
    monitor->store = store;
    monitor->timer = evtimer_new(worker->loop, on_timer, monitor);
    if (worker->config->worker.metrics_listen.port)
        timer_start(monitor->timer, 0);
    return monitor;
}

void monitor_free(struct monitor *monitor)
{
    store_free(monitor->store);
    event_free(monitor->timer);
    json_decref(monitor->health);
    json_decref(monitor->on_sale);
    g_free(monitor);
}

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
    worker->status = *status;
    worker->status.workers = worker->status.fronts = NULL;
    worker->status.database_id = NULL;
}

/* A worker shows only kinds and summaries. The causes are in its log. */
static struct symptoms find_symptoms(const struct worker *worker)
{
    return (struct symptoms){
        .config = &worker->config->queue,
        .redis_failure = worker->redis_up ? NULL : "",
        .redis_fault = worker->redis_up ? worker->redis_fault : NULL,
        .queue = worker->redis_up ? &worker->status : NULL,
        .postgres_failure = worker->postgres_up ? NULL : "",
        .postgres_is_locked = !worker->postgres_up && json_is_array(json_object_get(worker->monitor->health, "locks")),
        .database = worker->monitor->health,
    };
}

/* The summary of the first problem that is so severe, or NULL. */
static const char *find_problem(const struct worker *worker, enum severity at_least)
{
    struct symptoms symptoms = find_symptoms(worker);
    const struct problem_kind *problem = problems_first(&symptoms, at_least);

    return problem ? problem->summary : NULL;
}

void monitor_tell_systemd(const struct worker *worker)
{
    const char *problem = find_problem(worker, SEVERITY_WARNING);

    loop_set_status("%s; %" PRId64 " waiting, %" PRId64 " decided a second, %" PRId64 " dead letters",
                    problem ? problem : "Running", worker->status.depth, worker->status.rate,
                    worker->status.dead_letters);
}

static void get_health(struct http_request *request, struct span parameter, void *worker)
{
    http_reply_health(request, find_problem(worker, SEVERITY_HALTING));
}

static void append_problems(GString *out, const struct worker *worker)
{
    struct symptoms symptoms = find_symptoms(worker);

    metrics_family(out, "orderq_problem", "Whether this worker sees a problem of the kind.", "gauge");
    for (const struct problem_kind *kind = problem_kinds; kind->name; kind++)
        g_string_append_printf(out, "orderq_problem{kind=\"%s\",severity=\"%s\"} %d\n", kind->name,
                               kind->severity == SEVERITY_WARNING ? "warning" : "critical",
                               problem_is_present(kind, &symptoms));
}

static void append_goods_family(GString *out, const char *name, const char *help, const json_t *on_sale,
                                const char *member)
{
    size_t i;
    const json_t *goods;

    metrics_family(out, name, help, "gauge");
    json_array_foreach (json_object_get(on_sale, "goods"), i, goods)
        metrics_labelled(out, name, "goods", member_text(goods, "id"), member_integer(goods, member));
}

static void append_goods(GString *out, const json_t *on_sale)
{
    metrics_gauge(out, "orderq_goods_on_sale", "Goods that can be bought now.", member_integer(on_sale, "count"));
    append_goods_family(out, "orderq_goods_available", "Units that a goods and its groups have left.", on_sale,
                        "available");
    append_goods_family(out, "orderq_goods_sold", "Units of a goods in pending and paid orders.", on_sale, "sold");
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
    metrics_gauge(out, "orderq_healthy", "Whether /healthz answers 200.", !find_problem(worker, SEVERITY_HALTING));
    metrics_gauge(out, "orderq_redis_up", "Whether Redis answers.", worker->redis_up);
    metrics_gauge(out, "orderq_postgres_up", "Whether PostgreSQL answers and is writable.", worker->postgres_up);
    append_problems(out, worker);
    if (worker->monitor->on_sale)
        append_goods(out, worker->monitor->on_sale);
    metrics_reply(request, out);
}

const struct route monitor_routes[] = {
    { "GET", "/healthz", get_health, HTTP_ACCESS_PUBLIC },
    { "GET", "/metrics", get_metrics, HTTP_ACCESS_READ },
    { 0 },
};
