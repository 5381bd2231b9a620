/* webhook.h: sending the feed's pages to the shop, in order and at least once.
 *
 * Of several servers, the one with the lease in PostgreSQL sends. The cursor moves only after a 2xx, so if the process
 * dies, the next sender repeats at most one page. It has a connection of its own, which no request can crowd out. */
#pragma once

#include "admin/api/feed.h"
#include "config/config.h"

struct webhook;

/* Borrows `config` and `feed`. Logs the cause and returns NULL if the settings are bad. */
struct webhook *webhook_new(struct event_base *loop, const struct config *config, struct feed *feed);
void webhook_free(struct webhook *webhook);

/* Appends its metrics. */
void webhook_describe(const struct webhook *webhook, GString *out);
