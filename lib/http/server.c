#include "http/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <sys/resource.h>

#include "core/log.h"
#include "core/loop.h"
#include "core/secret.h"
#include "http/trickle.h"

#define MAX_HEADER_BYTES (16 * 1024)
#define MAX_BODY_BYTES (64 * 1024) /* above an intent's limit, so that one a little too large gets a JSON reply */
#define BACKLOG 4096
#define ACCEPT_PAUSE_MS 100

struct http_server {
    struct evhttp *http;
    struct evhttp_bound_socket *socket;
    struct event *resume_accepting;
    struct outage accept_outage;
    const struct route *routes;
    void *context;
    bool has_token;
    unsigned char token_digest[SHA256_DIGEST_LENGTH];
};

/* A listener's error callback is given only the evhttp. Each program has one server. */
static struct http_server *the_server;

/* evhttp would format it anew for every reply. */
static const char *date_header(void)
{
    static char text[64];
    static time_t formatted_at;
    time_t now = time(NULL);

    if (now != formatted_at)
        evutil_date_rfc1123(text, sizeof text, NULL);
    formatted_at = now;
    return text;
}

void http_reply(struct evhttp_request *request, int code, const char *content_type, struct span body)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    struct evhttp_connection *connection = evhttp_request_get_connection(request); /* NULL if it has closed */

    evhttp_add_header(headers, "Content-Type", content_type);
    evhttp_add_header(headers, "Date", date_header());
    if (evhttp_request_get_command(request) != EVHTTP_REQ_POST)
        evhttp_add_header(headers, "Cache-Control", "no-store");
    if (code == HTTP_SERVUNAVAIL)
        evhttp_add_header(headers, "Retry-After", "1");
    if (!the_server->socket)
        evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), body.bytes, body.length);
    evhttp_send_reply(request, code, NULL, NULL);
    if (connection)
        socket_write_now(evhttp_connection_get_bufferevent(connection));
}

void http_reply_json(struct evhttp_request *request, int code, json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT);

    json_decref(json);
    http_reply(request, code, HTTP_JSON, span_of(text));
}

void http_reply_error(struct evhttp_request *request, int code, const char *message)
{
    g_autofree char *printable = text_printable(span_of(message));

    http_reply_json(request, code, json_pack("{s:s}", "error", printable));
}

void http_reply_health(struct evhttp_request *request, const char *problem)
{
    if (problem)
        http_reply_error(request, HTTP_SERVUNAVAIL, problem);
    else
        http_reply(request, HTTP_OK, HTTP_JSON, span_of("{\"status\":\"ok\"}"));
}

static const char *header(struct evhttp_request *request, const char *name)
{
    const char *value = evhttp_find_header(evhttp_request_get_input_headers(request), name);

    return value ? value : "";
}

/* Comparing digests takes the same time whatever the token's length or content. */
static bool is_token(const struct http_server *server, struct span offered)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];

    SHA256((const unsigned char *)offered.bytes, offered.length, digest);
    return CRYPTO_memcmp(digest, server->token_digest, sizeof digest) == 0;
}

static bool has_token(const struct http_server *server, struct evhttp_request *request)
{
    g_auto(GStrv) words = g_strsplit(header(request, "Authorization"), " ", 2);
    gsize length;

    if (g_strv_length(words) < 2)
        return false;
    if (g_ascii_strcasecmp(words[0], "Bearer") == 0)
        return is_token(server, span_trim(span_of(words[1])));
    if (g_ascii_strcasecmp(words[0], "Basic") != 0)
        return false;

    g_autofree char *pair = (char *)g_base64_decode(words[1], &length);
    const char *colon = length ? memchr(pair, ':', length) : NULL;
    return colon && is_token(server, (struct span){ colon + 1, pair + length - colon - 1 });
}

/* A web page can point its own host name at 127.0.0.1, and so have a visitor's browser call a server that trusts
 * loopback. The Host header gives it away. */
static bool is_browser_misled(struct evhttp_request *request)
{
    if (!g_str_has_prefix(header(request, "User-Agent"), "Mozilla/"))
        return false;

    const char *host = evhttp_request_get_host(request);
    return host && !g_str_equal(host, "localhost") && !g_str_equal(host, "[::1]") &&
           !(g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
}

static const char *match(const struct route *route, const char *path)
{
    size_t fixed = strcspn(route->path, "*");

    return strncmp(route->path, path, fixed) == 0 && (route->path[fixed] || !path[fixed]) ? path + fixed : NULL;
}

static void on_request(struct evhttp_request *request, void *context)
{
    const struct http_server *server = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    enum evhttp_cmd_type method = evhttp_request_get_command(request);
    struct evkeyvalq *reply_headers = evhttp_request_get_output_headers(request);
    const struct route *route = server->routes;

    trickle_note_complete(request);
    while (route->path && !(path && match(route, path)))
        route++;

    if (server->has_token && !route->is_public && !has_token(server, request)) {
        evhttp_add_header(reply_headers, "WWW-Authenticate", "Basic realm=\"orderq\"");
        http_reply_error(request, 401, "send the token as \"Authorization: Bearer TOKEN\", or as the Basic password");
    } else if (!server->has_token && is_browser_misled(request)) {
        http_reply_error(request, 403, "without http.token_file, a browser must call this server by a loopback name");
    } else if (!route->path) {
        http_reply_error(request, HTTP_NOTFOUND, "no such route");
    } else if (route->method != (method == EVHTTP_REQ_HEAD ? EVHTTP_REQ_GET : method)) {
        evhttp_add_header(reply_headers, "Allow", route->method == EVHTTP_REQ_POST ? "POST" : "GET, HEAD");
        http_reply_error(request, HTTP_BADMETHOD, "this route does not take that method");
    } else {
        route->handle(request, match(route, path), server->context);
    }
}

/* Out of descriptors, accept would fail again at once, for ever. */
static void on_accept_error(struct evconnlistener *listener, void *http)
{
    outage_report(&the_server->accept_outage, "could not accept a connection: %s", g_strerror(errno));
    evconnlistener_disable(listener);
    timer_start(the_server->resume_accepting, ACCEPT_PAUSE_MS);
}

static void resume_accepting(evutil_socket_t unused, short what, void *context)
{
    const struct http_server *server = context;

    if (server->socket)
        evconnlistener_enable(evhttp_bound_socket_get_listener(server->socket));
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static struct evconnlistener *listen_on(struct event_base *loop, const struct address *address, const char *key,
                                        bool may_be_public)
{
    g_autofree char *port = g_strdup_printf("%d", address->port);
    struct evconnlistener *listener = NULL;
    struct addrinfo *found;
    int error = getaddrinfo(address->host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found), on = 1;

    if (error) {
        log_error("could not listen on %s (%s): %s", address->text, key, gai_strerror(error));
        return NULL;
    }
    if (!may_be_public && !is_loopback(found->ai_addr)) {
        log_error("refusing to listen on %s (%s) without a token, since it is not loopback", address->text, key);
        log_hint("Put a secret in a file, for example from \"openssl rand -hex 32\", and name it in http.token_file.");
    } else {
        listener = evconnlistener_new_bind(loop, NULL, NULL, LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE, BACKLOG,
                                           found->ai_addr, (int)found->ai_addrlen);
        if (listener) /* connections inherit it */
            setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        else
            log_error("could not listen on %s (%s): %s", address->text, key, g_strerror(errno));
    }
    freeaddrinfo(found);
    return listener;
}

/* The usual soft limit of 1,024 is for programs that call select. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

struct http_server *http_server_new(struct event_base *loop, const struct http_config *config,
                                    const struct address *address, const char *key, const struct route *routes,
                                    void *context)
{
    g_autofree char *token = NULL;
    struct evconnlistener *listener =
        secret_read(config->token_file, &token) ? listen_on(loop, address, key, token != NULL) : NULL;

    if (!listener)
        return NULL;

    struct http_server *server = the_server = g_new0(struct http_server, 1);
    server->routes = routes;
    server->context = context;
    server->has_token = token != NULL;
    if (token)
        SHA256((const unsigned char *)token, strlen(token), server->token_digest);
    server->resume_accepting = evtimer_new(loop, resume_accepting, server);
    server->http = evhttp_new(loop);
    server->socket = evhttp_bind_listener(server->http, listener);
    evconnlistener_set_error_cb(listener, on_accept_error);
    evhttp_set_gencb(server->http, on_request, server);
    evhttp_set_allowed_methods(server->http, UINT16_MAX); /* so that the routes refuse the others, in JSON */
    evhttp_set_max_headers_size(server->http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(server->http, MAX_BODY_BYTES);
    evhttp_set_timeout_tv(
        server->http, event_base_init_common_timeout(loop, &(struct timeval){ config->idle_timeout_ms / 1000,
                                                                              config->idle_timeout_ms % 1000 * 1000 }));
    trickle_guard(server->http, config->idle_timeout_ms);
    raise_descriptor_limit();
    log_info("listening on http://%s", address->text);
    return server;
}

void http_server_stop_listening(struct http_server *server)
{
    if (server->socket)
        evhttp_del_accept_socket(server->http, g_steal_pointer(&server->socket));
}

void http_server_free(struct http_server *server)
{
    evhttp_free(server->http);
    event_free(server->resume_accepting);
    g_free(server);
}
