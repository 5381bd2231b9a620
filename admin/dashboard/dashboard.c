#include "admin/commands.h"
#include "admin/status_reader.h"
#include "core/log.h"
#include "core/loop.h"
#include "dashboard_css.h"
#include "dashboard_html.h"
#include "dashboard_js.h"
#include "http/server.h"

#define CONTENT_SECURITY_POLICY                                                                                        \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "    \
    "form-action 'none'; frame-ancestors 'none'"

#define FILTER_MAX_BYTES 400

/* A request for status.json. */
struct poll {
    struct http_request *request;
    char *filter; /* NULL if it asks for no page in particular */
    int64_t offset;
};

struct dashboard {
    struct status_reader *reader;
    GQueue polls; /* The servers are being asked for the first, whose answer serves all that are like it. */
};

static void poll_free(struct poll *poll)
{
    g_free(poll->filter);
    g_free(poll);
}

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

static void read_for_first_poll(struct dashboard *dashboard)
{
    const struct poll *first = g_queue_peek_head(&dashboard->polls);

    status_reader_start(dashboard->reader,
                        first->filter ? &(struct goods_search){ first->filter, first->offset } : NULL);
}

static void get_status(struct http_request *request, struct span parameter, void *context)
{
    struct dashboard *dashboard = context;
    g_autofree char *filter = http_query(request, "filter");
    g_autofree char *offset = http_query(request, "offset");
    struct poll poll = { request, .offset = 0 };

    if (filter && (strlen(filter) > FILTER_MAX_BYTES || !g_utf8_validate(filter, -1, NULL))) {
        http_reply_error(request, 400, "filter must be UTF-8, of at most " G_STRINGIFY(FILTER_MAX_BYTES) " bytes");
    } else if (offset && !text_to_count(offset, 0, INT32_MAX, &poll.offset)) {
        http_reply_error(request, 400, "offset must be a whole number");
    } else {
        poll.filter = g_strdup(filter ? filter : offset ? "" : NULL);
        g_queue_push_tail(&dashboard->polls, g_memdup2(&poll, sizeof poll));
        if (dashboard->polls.length == 1)
            read_for_first_poll(dashboard);
    }
}

static void on_status(json_t *status, enum exit_status unused, void *context)
{
    struct dashboard *dashboard = context;
    g_autofree char *json = json_dumps(status, JSON_COMPACT);
    struct poll *first = g_queue_pop_head(&dashboard->polls);
    GQueue answered = G_QUEUE_INIT;

    g_queue_push_tail(&answered, first);
    for (guint left = dashboard->polls.length; left > 0; left--) {
        struct poll *poll = g_queue_pop_head(&dashboard->polls);
        bool is_alike = g_strcmp0(poll->filter, first->filter) == 0 && poll->offset == first->offset;

        g_queue_push_tail(is_alike ? &answered : &dashboard->polls, poll);
    }
    if (!g_queue_is_empty(&dashboard->polls))
        read_for_first_poll(dashboard);
    for (struct poll *poll; (poll = g_queue_pop_head(&answered)); poll_free(poll))
        send_text(poll->request, HTTP_JSON, json);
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

    struct dashboard dashboard = { .polls = G_QUEUE_INIT };
    g_autoptr(event_base) loop = loop_new();
    g_autoptr(status_reader_handle) reader = dashboard.reader = status_reader_new(loop, config, on_status, &dashboard);
    if (!reader)
        return EXIT_BAD_INPUT;
    struct http_server *server =
        http_server_new(loop, &config->http, &config->dashboard.listen, "dashboard.listen", routes, &dashboard);
    if (!server)
        return EXIT_BAD_INPUT;

    loop_serve(loop, stop, loop);
    for (struct poll *poll; (poll = g_queue_pop_head(&dashboard.polls)); poll_free(poll))
        http_reply_error(poll->request, 503, "the dashboard is stopping");
    http_server_free(server);
    return EXIT_DONE;
}
