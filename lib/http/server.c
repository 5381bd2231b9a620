#include "http/server.h"

#include <errno.h>
#include <event2/listener.h>
#include <netdb.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/log.h"
#include "core/loop.h"
#include "http/access.h"
#include "http/connection.h"

#define BACKLOG 4096
#define ACCEPT_PAUSE_MS 100
#define SOCKET_BUFFER_BYTES (128 * 1024) /* each way; the kernel doubles it */

struct http_server {
    struct evconnlistener *listener;
    struct event *resume_accepting;
    struct outage accept_outage;
    deal_callback *deal;
    void *deal_context;

    struct connections *connections;
    int64_t timeout_ms;
    struct access access;
    const struct route *routes;
    void *context;
};

static void on_request(struct http_request *request, const char *method, const char *target, void *context)
{
    const struct http_server *server = context;

    routes_dispatch(server->routes, &server->access, request, method, target, server->context);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t socket, struct sockaddr *peer, int peer_length,
                      void *context)
{
    struct http_server *server = context;

    if (server->deal)
        server->deal(socket, server->deal_context);
    else
        http_server_adopt(server, socket);
}

/* Out of descriptors, accept would fail again at once, for ever. */
static void on_accept_error(struct evconnlistener *listener, void *context)
{
    struct http_server *server = context;

    outage_report(&server->accept_outage, "could not accept a connection: %s", g_strerror(errno));
    evconnlistener_disable(listener);
    timer_start(server->resume_accepting, ACCEPT_PAUSE_MS);
}

static void resume_accepting(evutil_socket_t unused, short what, void *listener)
{
    evconnlistener_enable(listener);
}

static bool is_on_loopback(int socket)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = { 0 };

    getsockname(socket, &address.any, &(socklen_t){ sizeof address });
    if (address.any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
    return address.any.sa_family == AF_INET && ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* The usual soft limit of 1,024 is for programs that call select. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* Connections inherit this. Left alone, the kernel would hold megabytes for a client that never reads. */
static void bound_buffers(int socket)
{
    int bytes = SOCKET_BUFFER_BYTES;

    setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes);
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
}

static void log_failure(const char *name, const char *cause)
{
    log_error("could not listen on %s: %s", name, cause);
}

int http_bind(const struct address *address, const char *name)
{
    g_autofree char *port = g_strdup_printf("%d", address->port);
    struct addrinfo *found;
    int error = getaddrinfo(address->host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

    if (error) {
        log_failure(name, gai_strerror(error));
        return -1;
    }

    int bound = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bound < 0) {
        log_failure(name, g_strerror(errno));
    } else if (evutil_make_listen_socket_reuseable(bound) != 0 || bind(bound, found->ai_addr, found->ai_addrlen) != 0) {
        log_failure(name, g_strerror(errno));
        close(bound);
        bound = -1;
    }
    freeaddrinfo(found);
    return bound;
}

static bool may_listen(const struct access *access, int socket, const char *name)
{
    if (access_is_guarded(access) || is_on_loopback(socket))
        return true;
    log_error("refusing to listen on %s without a token, since it is not loopback", name);
    access_hint_at_token("http.token_file");
    return false;
}

static bool start_listening(struct http_server *server, struct event_base *loop, int socket, const char *name)
{
    bound_buffers(socket);
    server->connections = connections_new(loop, server->timeout_ms, on_request, server);
    if (server->connections && evutil_make_socket_nonblocking(socket) == 0)
        server->listener =
            evconnlistener_new(loop, on_accept, server, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, BACKLOG, socket);
    if (!server->listener) {
        log_failure(name, g_strerror(errno));
        return false;
    }
    evconnlistener_set_error_cb(server->listener, on_accept_error);
    server->resume_accepting = evtimer_new(loop, resume_accepting, server->listener);
    return true;
}

struct http_server *http_server_on_socket(struct event_base *loop, const struct http_config *config, int socket,
                                          const char *name, const struct route *routes, void *context)
{
    struct http_server *server = g_new0(struct http_server, 1);

    server->timeout_ms = config->idle_timeout_ms;
    server->routes = routes;
    server->context = context;
    raise_descriptor_limit();
    if (access_init(&server->access, config, routes) && may_listen(&server->access, socket, name) &&
        start_listening(server, loop, socket, name))
        return server;
    close(socket);
    http_server_free(server);
    return NULL;
}

struct http_server *http_server_new(struct event_base *loop, const struct http_config *config,
                                    const struct address *address, const char *key, const struct route *routes,
                                    void *context)
{
    g_autofree char *name = g_strdup_printf("%s (%s)", address->text, key);
    int socket = http_bind(address, name);
    struct http_server *server = socket < 0 ? NULL : http_server_on_socket(loop, config, socket, name, routes, context);

    if (server)
        log_info("listening on http://%s", address->text);
    return server;
}

void http_server_deal(struct http_server *server, deal_callback *deal, void *context)
{
    server->deal = deal;
    server->deal_context = context;
}

void http_server_adopt(struct http_server *server, int socket)
{
    connections_add(server->connections, socket);
}

struct http_server *http_server_new_like(const struct http_server *model, struct event_base *loop, void *context)
{
    struct http_server *server = g_new(struct http_server, 1);

    *server = (struct http_server){
        .timeout_ms = model->timeout_ms, .access = model->access, .routes = model->routes, .context = context
    };
    server->connections = connections_new(loop, server->timeout_ms, on_request, server);
    if (!server->connections) {
        log_error("could not serve on another thread: %s", g_strerror(errno));
        g_clear_pointer(&server, g_free);
    }
    return server;
}

void http_server_stop_listening(struct http_server *server)
{
    g_clear_pointer(&server->resume_accepting, event_free);
    g_clear_pointer(&server->listener, evconnlistener_free);
    if (server->connections)
        connections_end_keep_alive(server->connections);
}

bool http_server_expects_request(const struct http_server *server)
{
    return connections_are_arriving(server->connections);
}

void http_server_free(struct http_server *server)
{
    http_server_stop_listening(server);
    g_clear_pointer(&server->connections, connections_free);
    g_free(server);
}
