#include "admin/survey.h"

#include "admin/database.h"
#include "admin/print.h"
#include "list_goods_sql.h"
#include "queue/operate.h"

struct survey {
    struct queue *queue;
    struct store *store;
    survey_callback *done;
    void *context;

    /* While one is under way. */
    json_t *status;
    int servers_awaited;
};

static json_t *describe_outage(const char *cause)
{
    return json_pack("{s:b, s:o}", "up", false, "error", json_of_bytes(span_of(cause)));
}

static json_t *describe_queue(const struct queue_status *queue)
{
    json_t *counters = json_object(), *workers = json_array();

    for (enum status counted = 0; counted < COUNTED_STATUS_COUNT; counted++)
        json_object_set_new(counters, statuses[counted].name, json_integer(queue->counters[counted]));
    for (int i = 0; i < queue->worker_count; i++)
        json_array_append_new(workers, json_pack("{s:o, s:I}", "name", json_of_bytes(span_of(queue->workers[i].name)),
                                                 "seen_ms_ago", (json_int_t)queue->workers[i].seen_ms_ago));

    json_t *described = json_pack("{s:b}", "up", true);
    json_object_set_new(described, "depth", json_integer(queue->depth));
    json_object_set_new(described, "in_flight", json_integer(queue->in_flight));
    json_object_set_new(described, "oldest_ms", queue->oldest_ms < 0 ? json_null() : json_integer(queue->oldest_ms));
    json_object_set_new(described, "rate", json_integer(queue->rate));
    json_object_set_new(described, "paused", json_boolean(queue->paused));
    json_object_set_new(described, "dead_letters", json_integer(queue->dead_letters));
    json_object_set_new(described, "counters", counters);
    json_object_set_new(described, "workers", workers);
    return described;
}

/* Takes `findings`. */
static void record(struct survey *survey, const char *server, json_t *findings)
{
    json_object_set_new(survey->status, server, findings);
    if (--survey->servers_awaited > 0)
        return;

    g_autoptr(json_t) status = g_steal_pointer(&survey->status);
    survey->done(status, survey->context);
}

static void on_queue(const struct queue_status *queue, void *context)
{
    struct survey *survey = context;

    /* Rates are worked out from two surveys' counters, so this is the moment that counts. */
    json_object_set_new(survey->status, "now_ms", json_integer(queue ? queue->now_ms : g_get_real_time() / 1000));
    record(survey, "redis", queue ? describe_queue(queue) : describe_outage(redis_failure(survey->queue->redis)));
}

static void on_goods(enum store_outcome outcome, const struct rows *rows, void *context)
{
    struct survey *survey = context;

    record(survey, "postgres",
           rows ? json_pack("{s:b, s:o?}", "up", true, "goods", rows_document(rows))
                : describe_outage(store_failure(survey->store)));
}

void survey_start(struct survey *survey)
{
    if (survey->status)
        return;
    survey->status =
        json_pack("{s:s, s:n, s:n, s:n}", "queue", survey->queue->config->name, "now_ms", "redis", "postgres");
    survey->servers_awaited = 2;
    queue_read_status(survey->queue, on_queue, survey);
    store_call(survey->store, query_new(list_goods_sql), on_goods, survey);
}

struct survey *survey_new(struct event_base *loop, const struct config *config, survey_callback *done, void *context)
{
    g_autoptr(queue_handle) queue = queue_new(loop, &config->redis, &config->queue);
    struct store *store = queue ? store_new(loop, &config->postgres) : NULL;

    if (!store)
        return NULL;

    struct survey *survey = g_new(struct survey, 1);
    *survey = (struct survey){ .queue = g_steal_pointer(&queue), .store = store, .done = done, .context = context };
    return survey;
}

void survey_free(struct survey *survey)
{
    queue_free(survey->queue);
    store_free(survey->store);
    json_decref(survey->status);
    g_free(survey);
}
