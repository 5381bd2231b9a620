/* heartbeat.h: the round of chores that need only Redis, and so go on whatever PostgreSQL does: saying that the worker
 * is alive, watching the queue, and trimming results. Every worker does them, and each is safe to do twice at once. */
#pragma once

#include "worker/worker.h"

struct heartbeat *heartbeat_new(struct worker *worker);
void heartbeat_free(struct heartbeat *heartbeat);

/* Says that the worker is alive without waiting for the next round. */
void heartbeat_announce(struct heartbeat *heartbeat);

/* Takes this worker off the list of live ones, and then ends the loop. */
void heartbeat_leave(struct heartbeat *heartbeat);
