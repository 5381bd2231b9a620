/* server.h: one HTTP server for any table of routes, with the limits and the token rule that they all share. */
#pragma once

#include <event2/event.h>
#include <event2/http.h>

#include "core/text.h"
#include "http/settings.h"

#define HTTP_JSON "application/json"

struct http_server;

struct route {
    enum evhttp_cmd_type method; /* GET also answers HEAD */
    const char *path;            /* one that ends in * matches a prefix */
    /* Must reply exactly once, now or later. `rest` is what the * matched, still percent-encoded. */
    void (*handle)(struct evhttp_request *request, const char *rest, void *context);
    bool is_public; /* needs no token */
};

/* `routes` ends with a NULL path, and is borrowed. `key` names the address's setting, for messages. Logs the cause and
 * returns NULL if it cannot listen, or may not without a token. */
struct http_server *http_server_new(struct event_base *loop, const struct http_config *config,
                                    const struct address *address, const char *key, const struct route *routes,
                                    void *context);

/* Also frees the requests that are still unanswered, which must not be used afterwards. */
void http_server_free(struct http_server *server);

/* Takes no new connections. */
void http_server_stop_listening(struct http_server *server);

/* Adds Retry-After to a 503. Set any other headers on the request first. */
void http_reply(struct evhttp_request *request, int code, const char *content_type, struct span body);

/* Takes `json`. */
void http_reply_json(struct evhttp_request *request, int code, json_t *json);

/* {"error": message} */
void http_reply_error(struct evhttp_request *request, int code, const char *message);

/* 200, or with a `problem` 503. */
void http_reply_health(struct evhttp_request *request, const char *problem);
