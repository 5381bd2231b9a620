/* /healthz and /metrics. However many ask at once, PostgreSQL is asked once. */
#include "admin/api/api.h"
#include "admin/api/changes.h"
#include "admin/api/feed.h"
#include "admin/api/webhook.h"
#include "http/metrics.h"

static void describe_changes(GString *out, const struct api *api, const char *name, const char *help, bool is_success)
{
    metrics_family(out, name, help, "counter");
    for (enum action action = 0; action < ACTION_COUNT; action++)
        metrics_labelled(out, name, "action", actions[action].name, changer_count(api->changer, action, is_success));
}

static void describe(GString *out, const struct api *api, const struct rows *webhook)
{
    metrics_gauge(out, "orderq_postgres_up", "Whether PostgreSQL answered this scrape.", webhook != NULL);
    describe_changes(out, api, "orderq_api_changes_total", "Calls that were answered 200.", true);
    describe_changes(out, api, "orderq_api_refusals_total", "Calls that were answered 409.", false);
    metrics_gauge(out, "orderq_api_locked_requests", "Requests that wait for a lock.", changer_held(api->changer));
    metrics_gauge(out, "orderq_api_feed_waiters", "Readers that wait for an event.", feed_watch_count(api->feed));
    if (webhook && rows_count(webhook) > 0)
        metrics_gauge(out, "orderq_webhook_lag_seconds", "Age of the oldest event that is not yet delivered.",
                      rows_integer(webhook, 0, 0, 0));
    if (api->webhook)
        webhook_describe(api->webhook, out);
}

static void on_state(const struct answer *answer, void *context)
{
    struct api *api = context;
    g_autoptr(GString) metrics = g_string_new(NULL);

    /* Anybody may ask, so the cause, which may name hosts and roles, goes only to the log. */
    while (api->health_checks.length > 0)
        http_reply_health(g_queue_pop_head(&api->health_checks), answer->failure ? "PostgreSQL cannot be used" : NULL);
    describe(metrics, api, answer->rows);
    while (api->scrapes.length > 0)
        metrics_reply(g_queue_pop_head(&api->scrapes), metrics);
}

static void await_state(struct api *api, GQueue *requests, struct http_request *request)
{
    g_queue_push_tail(requests, request);
    if (api->health_checks.length + api->scrapes.length == 1)
        pool_call(api->pool, query_new("SELECT lag_seconds FROM orderq.read_webhook()"), on_state, api);
}

void get_api_health(struct http_request *request, struct span parameter, void *api)
{
    await_state(api, &((struct api *)api)->health_checks, request);
}

void get_api_metrics(struct http_request *request, struct span parameter, void *api)
{
    await_state(api, &((struct api *)api)->scrapes, request);
}
