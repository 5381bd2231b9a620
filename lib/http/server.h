/* server.h: one HTTP server for any table of routes, with the limits and the token rule that they all share.
 *
 * A server belongs to its loop's thread, and shares nothing with another. */
#pragma once

#include <event2/event.h>

#include "http/routes.h"
#include "http/settings.h"

struct http_server;

/* Borrows `routes`. `key` names the address's setting, for messages. Logs the cause and returns NULL if it cannot
 * listen, or may not with these tokens. */
struct http_server *http_server_new(struct event_base *loop, const struct http_config *config,
                                    const struct address *address, const char *key, const struct route *routes,
                                    void *context);

/* Its two halves, for a socket that is inherited. The first returns -1 on failure.
 * The second takes `socket`, even if it fails, and `name` is what messages call it. */
int http_bind(const struct address *address, const char *name);
struct http_server *http_server_on_socket(struct event_base *loop, const struct http_config *config, int socket,
                                          const char *name, const struct route *routes, void *context);

/* To serve one socket on several threads: the server that listens gives each connection to `deal`, which has it adopted
 * by that server or by one like it. Those have the same routes, tokens and limits, and no socket. */
typedef void deal_callback(int socket, void *context);
void http_server_deal(struct http_server *server, deal_callback *deal, void *context);
void http_server_adopt(struct http_server *server, int socket);

/* Logs the cause and returns NULL on failure. */
struct http_server *http_server_new_like(const struct http_server *model, struct event_base *loop, void *context);

/* Closes its socket, and from now on each connection after its reply. */
void http_server_stop_listening(struct http_server *server);

/* Whether a request is half read, or a new connection has yet to send one. Any thread may ask. */
bool http_server_expects_request(const struct http_server *server);

/* Sends what it can of the replies already made. Frees the unanswered requests, which must not be used afterwards. */
void http_server_free(struct http_server *server);
