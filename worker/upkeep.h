/* upkeep.h: the round of chores beside settling: heartbeat, expiry, the gate's readings, and trimming results.
 * Every worker does them all, and each is safe to do twice at once. */
#pragma once

#include "worker/worker.h"

/* Logs the cause and returns NULL if the settings are bad. */
struct upkeep *upkeep_new(struct worker *worker);
void upkeep_free(struct upkeep *upkeep);

/* Takes this worker off the list of live ones, and then ends the loop. */
void upkeep_leave(struct upkeep *upkeep);
