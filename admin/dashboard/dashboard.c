#include "admin/commands.h"
#include "admin/survey.h"
#include "core/log.h"
#include "core/loop.h"
#include "dashboard_css.h"
#include "dashboard_html.h"
#include "dashboard_js.h"
#include "http/server.h"

#define CONTENT_SECURITY_POLICY                                                                                        \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "    \
    "form-action 'none'; frame-ancestors 'none'"

struct dashboard {
    struct survey *survey;
    GQueue readers; /* of requests for status.json. However many there are, the servers are asked once. */
};

static void send_text(struct http_request *request, const char *content_type, const char *text)
{
    static const struct http_header headers[] = {
        { "Content-Security-Policy", CONTENT_SECURITY_POLICY },
        { "X-Content-Type-Options", "nosniff" },
        { 0 },
    };

    http_set_reply_headers(request, headers);
    http_reply(request, 200, content_type, span_of(text));
}

static void get_page(struct http_request *request, struct span parameter, void *context)
{
    send_text(request, "text/html; charset=utf-8", dashboard_html);
}

static void get_style(struct http_request *request, struct span parameter, void *context)
{
    send_text(request, "text/css; charset=utf-8", dashboard_css);
}

static void get_script(struct http_request *request, struct span parameter, void *context)
{
    send_text(request, "text/javascript; charset=utf-8", dashboard_js);
}

static void get_health(struct http_request *request, struct span parameter, void *context)
{
    http_reply_health(request, NULL);
}

static void get_status(struct http_request *request, struct span parameter, void *context)
{
    struct dashboard *dashboard = context;

    g_queue_push_tail(&dashboard->readers, request);
    survey_start(dashboard->survey);
}

static void on_status(json_t *status, void *context)
{
    struct dashboard *dashboard = context;
    g_autofree char *json = json_dumps(status, JSON_COMPACT);

    while (!g_queue_is_empty(&dashboard->readers))
        send_text(g_queue_pop_head(&dashboard->readers), HTTP_JSON, json);
}

static void stop(void *loop)
{
    event_base_loopbreak(loop);
}

static const struct route routes[] = {
    { "GET", "/", get_page, HTTP_ACCESS_READ },
    { "GET", "/dashboard.css", get_style, HTTP_ACCESS_READ },
    { "GET", "/dashboard.js", get_script, HTTP_ACCESS_READ },
    { "GET", "/status.json", get_status, HTTP_ACCESS_READ },
    { "GET", "/healthz", get_health, HTTP_ACCESS_PUBLIC },
    { 0 },
};

enum exit_status run_dashboard(const struct config *config, char **arguments)
{
    log_as_daemon();

    struct dashboard dashboard = { .readers = G_QUEUE_INIT };
    g_autoptr(event_base) loop = loop_new();
    g_autoptr(survey_handle) survey = dashboard.survey = survey_new(loop, config, on_status, &dashboard);
    if (!survey)
        return EXIT_BAD_INPUT;
    struct http_server *server =
        http_server_new(loop, &config->http, &config->dashboard.listen, "dashboard.listen", routes, &dashboard);
    if (!server)
        return EXIT_BAD_INPUT;

    loop_serve(loop, stop, loop);
    while (!g_queue_is_empty(&dashboard.readers))
        http_reply_error(g_queue_pop_head(&dashboard.readers), 503, "the dashboard is stopping");
    http_server_free(server);
    return EXIT_DONE;
}
