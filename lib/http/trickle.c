#include "http/trickle.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <glib.h>

#include "core/clock.h"

/* By descriptor, because evhttp does not say when a connection ends: when its request's first byte came, or 0. */
static GArray *started_at_ms;
static int64_t allowed_ms;

static int64_t *start_of(struct bufferevent *socket)
{
    guint fd = bufferevent_getfd(socket);

    if (fd >= started_at_ms->len)
        g_array_set_size(started_at_ms, fd + 1);
    return &g_array_index(started_at_ms, int64_t, fd);
}

static void on_bytes(struct evbuffer *input, const struct evbuffer_cb_info *change, void *socket)
{
    if (!change->n_added)
        return;

    int64_t *start_ms = start_of(socket), now_ms = monotonic_ms();
    if (!*start_ms)
        *start_ms = now_ms;
    else if (now_ms - *start_ms > allowed_ms)
        shutdown(bufferevent_getfd(socket), SHUT_RDWR); /* evhttp sees the end, and cleans up */
}

static void on_first_bytes(struct evbuffer *input, const struct evbuffer_cb_info *change, void *socket)
{
    *start_of(socket) = monotonic_ms();
    evbuffer_remove_cb(input, on_first_bytes, socket);
    evbuffer_add_cb(input, on_bytes, socket);
}

static struct bufferevent *new_socket(struct event_base *loop, void *unused)
{
    struct bufferevent *socket = bufferevent_socket_new(loop, -1, 0);

    evbuffer_add_cb(bufferevent_get_input(socket), on_first_bytes, socket);
    return socket;
}

void trickle_guard(struct evhttp *http, int64_t deadline_ms)
{
    started_at_ms = g_array_new(FALSE, TRUE, sizeof(int64_t));
    allowed_ms = deadline_ms;
    evhttp_set_bevcb(http, new_socket, NULL);
}

void trickle_note_complete(struct evhttp_request *request)
{
    *start_of(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request))) = 0;
}
