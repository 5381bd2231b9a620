/* connection.h: libmicrohttpd on libevent's loop, with a bound on each connection's memory and time. For lib/http only.
 *
 * The library polls a request that it cannot take further, in every run, and asks to be run again at once. Suspending
 * the request ends that, for several system calls. Most replies come within a few milliseconds, so we run the library
 * only when something has happened, and park (suspend) only what is still there after a whole tick. */
#pragma once

#include <event2/event.h>
#include <microhttpd.h>

#include "http/request.h"

/* Each names what is waited for. All but the handler must come within the timeout. */
enum phase {
    PHASE_REQUEST_LINE,
    PHASE_HEADERS,
    PHASE_BODY,
    PHASE_HANDLER,  /* for the reply */
    PHASE_SENDING,  /* the client, to take the reply */
    PHASE_DRAINING, /* the end of a refused request: closing on unread bytes could destroy the refusal on its way */
    PHASE_CLOSING,  /* the library */
};

/* A connection has one request at a time, so it uses the same struct for them all. */
struct http_request {
    struct connections *all;
    struct MHD_Connection *connection; /* NULL if it closed while the handler had the request */
    int socket;
    enum phase phase;
    bool is_arriving; /* from connecting, or a later request's first line, until the handler has it */
    struct event *timer;
    int64_t deadline_ms;

    GQueue *list; /* the one that it is in, or NULL */
    GList link;
    int quiet_ticks, unread_ticks;

    bool is_post;
    GString *body;
    size_t drained_bytes;
    const struct http_header *reply_headers;
    hang_up_callback *hung_up;
    void *hung_up_subject, *hung_up_context;
};

/* `target` has no query, and is still percent-encoded. */
typedef void request_callback(struct http_request *request, const char *method, const char *target, void *context);

/* Returns NULL, with errno set, if it is out of descriptors. */
struct connections *connections_new(struct event_base *loop, int64_t timeout_ms, request_callback *on_request,
                                    void *context);

/* Sends what it can of the replies already made. Frees the unanswered requests, and calls nobody back. */
void connections_free(struct connections *all);

/* Takes `socket`. */
void connections_add(struct connections *all, int socket);

/* Any thread may ask. */
bool connections_are_arriving(const struct connections *all);

/* From now on, each reply closes its connection. */
void connections_end_keep_alive(struct connections *all);

void connection_reply(struct http_request *request, int code, struct MHD_Response *response);
