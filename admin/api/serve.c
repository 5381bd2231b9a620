/* orderq-admin serve: wires up the orders API and the webhook. */
#include <unistd.h>

#include "admin/api/api.h"
#include "admin/api/changes.h"
#include "admin/api/feed.h"
#include "admin/api/webhook.h"
#include "admin/commands.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/secret.h"
#include "http/server.h"

#define DRAIN_CHECK_MS 10

static const struct route routes[] = {
    { "POST", "/v1/orders/*/pay", post_pay, HTTP_ACCESS_WRITE },
    { "POST", "/v1/orders/*/cancel", post_cancel, HTTP_ACCESS_WRITE },
    { "POST", "/v1/orders/*/extend", post_extend, HTTP_ACCESS_WRITE },
    { "POST", "/v1/orders/*/refund", post_refund, HTTP_ACCESS_WRITE },
    { "GET", "/v1/orders/*", get_order, HTTP_ACCESS_WRITE },
    { "GET", "/v1/orders", get_orders, HTTP_ACCESS_WRITE },
    { "GET", "/v1/intents/*", get_intent, HTTP_ACCESS_WRITE },
    { "DELETE", "/v1/intents/*", delete_intent, HTTP_ACCESS_WRITE },
    { "GET", "/v1/events", get_events, HTTP_ACCESS_WRITE },
    { "GET", "/metrics", get_api_metrics, HTTP_ACCESS_READ },
    { "GET", "/healthz", get_api_health, HTTP_ACCESS_PUBLIC },
    { 0 },
};

struct service {
    struct api api;
    struct http_server *server;
    struct event *drain_check;
};

/* A token that we have no right to read is taken to differ. */
static bool is_token_shared(const char *token, const char *other_file, const char *other_key)
{
    g_autofree char *other = NULL;

    if (!other_file || access(other_file, R_OK) != 0 || !secret_read(other_file, &other) || g_strcmp0(token, other))
        return false;
    log_error("the token in api.token_file is also in %s, whose holders could then pay and refund", other_key);
    log_hint("Give the API a secret of its own, for example from \"openssl rand -hex 32\".");
    return true;
}

static bool has_own_token(const struct config *config)
{
    g_autofree char *token = NULL;

    return secret_read(config->api.token_file, &token) &&
           !is_token_shared(token, config->http.token_file, "http.token_file") &&
           !is_token_shared(token, config->http.read_token_file, "http.read_token_file");
}

static bool start(struct service *service, struct event_base *loop, const struct config *config)
{
    struct api *api = &service->api;
    struct http_config http = config->http;

    if (config->webhook.url) {
        api->webhook = webhook_new(loop, config, api->feed);
        if (!api->webhook)
            return false;
    }
    http.token_file = config->api.token_file;
    http.own_token_key = "api.token_file";
    if (has_own_token(config))
        service->server = http_server_new(loop, &http, &config->api.listen, "api.listen", routes, api);
    return service->server != NULL;
}

static void exit_once_drained(evutil_socket_t unused, short what, void *context)
{
    const struct service *service = context;

    if (pool_is_idle(service->api.pool) && changer_is_idle(service->api.changer))
        event_base_loopbreak(event_get_base(service->drain_check));
}

static void stop(void *context)
{
    struct service *service = context;

    http_server_stop_listening(service->server);
    g_clear_pointer(&service->api.webhook, webhook_free);
    feed_stop(service->api.feed);
    timer_start(service->drain_check, DRAIN_CHECK_MS);
}

enum exit_status run_serve(const struct config *config, char **arguments)
{
    log_as_daemon();

    g_autoptr(event_base) loop = loop_new();
    struct pool *pool = pool_new(loop, &config->postgres, (int)config->api.connections);
    if (!pool)
        return EXIT_BAD_INPUT;

    struct service service = {
        .api = { .pool = pool,
                 .changer = changer_new(loop, pool),
                 .feed = feed_new(loop, pool, config->http.max_waiting) },
        .drain_check = event_new(loop, -1, EV_PERSIST, exit_once_drained, &service),
    };
    bool has_started = start(&service, loop, config);
    if (has_started)
        loop_serve(loop, stop, &service);

    g_clear_pointer(&service.api.webhook, webhook_free);
    pool_close(pool);
    changer_free(service.api.changer);
    feed_free(service.api.feed);
    pool_free(pool);
    g_clear_pointer(&service.server, http_server_free);
    event_free(service.drain_check);
    return has_started ? EXIT_DONE : EXIT_BAD_INPUT;
}
