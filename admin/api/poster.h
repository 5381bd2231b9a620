/* poster.h: POSTs of JSON to one URL, one at a time, by libcurl on the event loop. It verifies TLS, and uses no
 * redirect and no proxy. The URL may hold a secret, so no message quotes it. */
#pragma once

#include <event2/event.h>

#include "config/config.h"

struct poster;

/* `failure` is borrowed, and NULL if the reply was 2xx. */
typedef void posted_callback(const char *failure, void *context);

/* Logs the cause and returns NULL if the settings are bad. */
struct poster *poster_new(struct event_base *loop, const struct webhook_config *config, posted_callback *done,
                          void *context);
void poster_free(struct poster *poster);

/* Borrows `body` until `done`, which runs once, later. */
void poster_send(struct poster *poster, char **headers, struct span body);

/* Drops the POST, if there is one, without running `done`. */
void poster_abandon(struct poster *poster);
