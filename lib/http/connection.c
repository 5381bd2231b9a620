#include "http/connection.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/loop.h"
#include "http/framing.h"

#define POOL_BYTES (32 * 1024) /* the library's memory for a connection; any more would cost it an mmap each */
#define SMALL_BODY_BYTES 1024
#define MAX_DRAINED_BYTES (64 * 1024 * 1024)
#define TICK_MS 50 /* longer than most waits for a decision, even in a rush */
#define MAX_UNREAD_TICKS 40
#define WAKES_AT_ONCE 64

struct connections {
    struct event_base *loop;
    struct MHD_Daemon *daemon;
    request_callback *on_request;
    void *context;
    int64_t timeout_ms;

    struct event *on_ready, *next_run, *tick, *on_parked_ready;
    GQueue polled, parked, sending; /* of requests */
    GQueue abandoned;               /* those that have lost their connection, and await their reply */
    int parked_sockets;             /* an epoll set, since libevent's EV_CLOSED misses a reset */
    _Atomic int arriving;
    bool has_moved, is_running, is_ending_replies, ends_keep_alive, is_closing;
};

static void move_to(struct http_request *request, GQueue *list)
{
    if (request->list)
        g_queue_unlink(request->list, &request->link);
    if (list)
        g_queue_push_tail_link(list, &request->link);
    request->list = list;
    request->quiet_ticks = request->unread_ticks = 0;
}

/* The library takes each connection one step in a run. This says that one has another step to go. */
static void note_movement(struct connections *all)
{
    all->has_moved = true;
    if (!all->is_running)
        event_active(all->next_run, EV_TIMEOUT, 0);
}

static void set_arriving(struct http_request *request, bool is_arriving)
{
    request->all->arriving += is_arriving - request->is_arriving;
    request->is_arriving = is_arriving;
}

static void renew_deadline(struct http_request *request)
{
    request->deadline_ms = monotonic_ms() + request->all->timeout_ms;
}

static void park(struct http_request *request)
{
    struct epoll_event wake = { EPOLLRDHUP | EPOLLONESHOT | (request->phase == PHASE_HANDLER ? 0 : EPOLLIN),
                                { .ptr = request } };

    MHD_suspend_connection(request->connection);
    epoll_ctl(request->all->parked_sockets, EPOLL_CTL_ADD, request->socket, &wake);
    move_to(request, &request->all->parked);
}

/* Takes the request out of any list. */
static void unpark(struct http_request *request)
{
    if (request->list == &request->all->parked) {
        epoll_ctl(request->all->parked_sockets, EPOLL_CTL_DEL, request->socket, NULL);
        MHD_resume_connection(request->connection);
        note_movement(request->all);
    }
    move_to(request, NULL);
}

/* The library has no call for this. It notices the shutdown, or if it has stopped reading, its shortest timeout. */
static void cut_off(struct http_request *request)
{
    shutdown(request->socket, SHUT_RDWR);
    MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT, 1U);
    unpark(request);
    request->phase = PHASE_CLOSING;
    note_movement(request->all);
}

static void refuse(struct http_request *request, const struct refusal *refusal)
{
    refusal_send(refusal, request->socket);
    request->phase = PHASE_DRAINING;
}

static void tell_of_hang_up(struct http_request *request)
{
    hang_up_callback *hung_up = request->hung_up;

    request->hung_up = NULL;
    if (hung_up && !request->all->is_closing)
        hung_up(request->hung_up_subject, request->hung_up_context);
}

static void request_free(struct http_request *request)
{
    set_arriving(request, false);
    move_to(request, NULL);
    event_free(request->timer);
    g_string_free(request->body, TRUE);
    g_free(request);
}

void connection_reply(struct http_request *request, int code, struct MHD_Response *response)
{
    if (!request->connection) {
        request_free(request);
        return;
    }
    if (request->all->ends_keep_alive)
        MHD_add_response_header(response, "Connection", "close");
    request->hung_up = NULL;
    request->reply_headers = NULL;
    renew_deadline(request);
    request->phase = PHASE_SENDING;
    MHD_queue_response(request->connection, code, response);
    unpark(request);
    move_to(request, &request->all->sending);
    note_movement(request->all);
}

/* Deadlines move several times a request, so the timer is left alone until it fires. */
static void on_timer(evutil_socket_t unused, short what, void *context)
{
    struct http_request *request = context;
    int64_t now_ms = monotonic_ms();

    if (request->phase == PHASE_HANDLER)
        renew_deadline(request);
    if (now_ms < request->deadline_ms)
        timer_start(request->timer, request->deadline_ms - now_ms);
    else
        cut_off(request);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode change)
{
    struct connections *all = context;
    struct http_request *request = *slot;

    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        request = *slot = g_new0(struct http_request, 1);
        request->all = all;
        request->connection = connection;
        request->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        request->link.data = request;
        request->body = g_string_new(NULL);
        request->timer = evtimer_new(all->loop, on_timer, request);
        set_arriving(request, true);
        renew_deadline(request);
        timer_start(request->timer, all->timeout_ms);
    } else if (request->phase == PHASE_HANDLER) {
        request->connection = NULL;
        event_del(request->timer);
        move_to(request, &all->abandoned);
        tell_of_hang_up(request);
    } else {
        request_free(request);
    }
}

static void *on_request_line(void *context, const char *target, struct MHD_Connection *connection)
{
    struct http_request *request =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    if (request->phase == PHASE_REQUEST_LINE) {
        renew_deadline(request);
        set_arriving(request, true);
        request->phase = PHASE_HEADERS;
    }
    return request;
}

static void take_headers(struct http_request *request)
{
    bool is_chunked;
    const struct refusal *refusal = framing_check(request->connection, &is_chunked);

    if (is_chunked)
        move_to(request, &request->all->polled);
    if (refusal)
        refuse(request, refusal);
    else
        request->phase = PHASE_BODY;
}

static void take_body(struct http_request *request, struct span part)
{
    request->quiet_ticks = request->unread_ticks = 0;
    if (request->phase != PHASE_BODY)
        request->drained_bytes += part.length;
    else if (request->body->len + part.length > HTTP_MAX_BODY_BYTES)
        refuse(request, &body_too_large);
    else
        text_append_span(request->body, part);
    if (request->body->len + request->drained_bytes > SMALL_BODY_BYTES)
        note_movement(request->all); /* it may take more than one read */
}

static void hand_over(struct http_request *request, const char *method, const char *target)
{
    request->is_post = g_str_equal(method, MHD_HTTP_METHOD_POST);
    move_to(request, &request->all->polled);
    request->phase = PHASE_HANDLER;
    request->all->on_request(request, method, target, request->all->context);
    set_arriving(request, false);
    if (request->body->allocated_len > SMALL_BODY_BYTES) {
        g_string_free(request->body, TRUE);
        request->body = g_string_new(NULL);
    }
    g_string_truncate(request->body, 0);
}

/* Called for the headers, for each part of the body, at its end, and then in every run until there is a reply. */
static enum MHD_Result on_progress(void *context, struct MHD_Connection *connection, const char *target,
                                   const char *method, const char *version, const char *part, size_t *part_length,
                                   void **slot)
{
    struct http_request *request = *slot;

    if (request->all->is_closing)
        return MHD_NO;
    if (*part_length) {
        take_body(request, (struct span){ part, *part_length });
        *part_length = 0;
        return request->drained_bytes <= MAX_DRAINED_BYTES ? MHD_YES : MHD_NO;
    }
    if (request->phase == PHASE_HEADERS)
        take_headers(request);
    else if (request->phase == PHASE_BODY)
        hand_over(request, method, target);
    else if (request->phase != PHASE_HANDLER)
        return MHD_NO;
    return MHD_YES;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **slot,
                           enum MHD_RequestTerminationCode how)
{
    struct http_request *request = *slot;

    move_to(request, NULL);
    if (request->phase == PHASE_SENDING) {
        renew_deadline(request);
        request->phase = PHASE_REQUEST_LINE;
        note_movement(request->all); /* the next request may be here already */
    }
}

/* Routes must see an encoded slash or NUL as such. */
static size_t leave_encoded(void *context, struct MHD_Connection *connection, char *text)
{
    return strlen(text);
}

/* Returns whether another run should follow at once. Sending a reply is a step that calls nobody back, and ending the
 * request is the next. So a run that may have sent one is followed by one more, even if nothing seemed to move. */
static bool run(struct connections *all)
{
    MHD_UNSIGNED_LONG_LONG wait_ms;

    all->is_running = true;
    MHD_run(all->daemon);
    all->is_running = false;

    bool has_work = MHD_get_timeout(all->daemon, &wait_ms) == MHD_YES, has_moved = all->has_moved;
    all->has_moved = false;
    if ((has_work || all->polled.length) && !evtimer_pending(all->tick, NULL))
        timer_start(all->tick, TICK_MS);

    bool asks_for_run = has_work && wait_ms == 0;
    all->is_ending_replies = asks_for_run && !has_moved && all->sending.length && !all->is_ending_replies;
    return asks_for_run && (has_moved || all->is_ending_replies);
}

static void on_run(evutil_socket_t unused, short what, void *context)
{
    struct connections *all = context;

    if (run(all))
        timer_start(all->next_run, 0); /* after the loop's other sockets have had their turn */
}

static bool has_unread_bytes(int socket)
{
    int count;

    return ioctl(socket, FIONREAD, &count) == 0 && count > 0;
}

/* A chunk-size line that fills the pool makes the library stop reading, yet poll that request for ever. */
static void on_tick(evutil_socket_t unused, short what, void *context)
{
    struct connections *all = context;

    on_run(unused, what, all); /* first, so that what is unread below is what the library left */
    for (GList *link = all->polled.head, *next; link; link = next) {
        struct http_request *request = link->data;

        next = link->next;
        if (request->quiet_ticks++ == 0)
            continue;
        if (request->phase == PHASE_HANDLER || !has_unread_bytes(request->socket)) {
            park(request);
        } else if (++request->unread_ticks > MAX_UNREAD_TICKS) {
            refusal_send(&chunk_line_too_long, request->socket);
            cut_off(request);
        }
    }
}

/* One at a time, because a callback may answer, and so free, any of the others. */
static void on_parked_ready(evutil_socket_t sockets, short what, void *context)
{
    struct connections *all = context;
    struct epoll_event wake;

    for (int i = 0; i < WAKES_AT_ONCE && epoll_wait(sockets, &wake, 1, 0) == 1; i++) {
        struct http_request *request = wake.data.ptr;

        if (request->phase == PHASE_HANDLER) {
            tell_of_hang_up(request);
        } else if (!has_unread_bytes(request->socket)) {
            cut_off(request); /* it ended in mid-body */
        } else {
            unpark(request);
            move_to(request, &all->polled);
        }
    }
}

void connections_add(struct connections *all, int socket)
{
    const struct sockaddr peer = { AF_UNSPEC }; /* nothing here asks who it is */

    MHD_add_connection(all->daemon, socket, &peer, sizeof peer);
    note_movement(all);
}

bool connections_are_arriving(const struct connections *all)
{
    return all->arriving > 0;
}

void connections_end_keep_alive(struct connections *all)
{
    all->ends_keep_alive = true;
}

static struct event *watch(struct connections *all, int descriptor, event_callback_fn on_readable)
{
    struct event *event = event_new(all->loop, descriptor, EV_READ | EV_PERSIST, on_readable, all);

    event_add(event, NULL);
    return event;
}

struct connections *connections_new(struct event_base *loop, int64_t timeout_ms, request_callback *on_request,
                                    void *context)
{
    g_autofree struct connections *all = g_new(struct connections, 1);
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_CONNECTION_MEMORY_LIMIT, POOL_BYTES, NULL },
        { MHD_OPTION_CONNECTION_LIMIT, INT_MAX, NULL }, /* descriptors are the limit */
        { MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, all },
        { MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line, NULL },
        { MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, NULL },
        { MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_encoded, NULL },
        { MHD_OPTION_END, 0, NULL },
    };

    *all = (struct connections){ .loop = loop, .on_request = on_request, .context = context, .timeout_ms = timeout_ms };
    all->parked_sockets = epoll_create1(EPOLL_CLOEXEC);
    if (all->parked_sockets < 0)
        return NULL;
    all->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_TURBO | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET,
                                   0, NULL, NULL, on_progress, NULL, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!all->daemon) {
        close(all->parked_sockets);
        return NULL;
    }
    all->on_ready = watch(all, MHD_get_daemon_info(all->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, on_run);
    all->on_parked_ready = watch(all, all->parked_sockets, on_parked_ready);
    all->next_run = evtimer_new(loop, on_run, all);
    all->tick = evtimer_new(loop, on_tick, all);
    return g_steal_pointer(&all);
}

void connections_free(struct connections *all)
{
    all->is_closing = true;
    while (all->parked.head)
        unpark(all->parked.head->data);
    while (run(all))
        continue;
    event_free(all->on_ready);
    event_free(all->on_parked_ready);
    MHD_stop_daemon(all->daemon);
    while (all->abandoned.head)
        request_free(all->abandoned.head->data);
    event_free(all->next_run);
    event_free(all->tick);
    close(all->parked_sockets);
    g_free(all);
}
