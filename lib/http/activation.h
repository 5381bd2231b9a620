/* activation.h: a server whose socket outlives the process, so that a restart under systemd refuses nobody. */
#pragma once

#include "http/server.h"

/* As http_server_new at config->listen, but leaves the socket in systemd's care, and takes it back after a restart. A
 * socket from a socket unit is used instead, whatever its address. */
struct http_server *http_server_activate(struct event_base *loop, const struct http_config *config, const char *key,
                                         const struct route *routes, void *context);
