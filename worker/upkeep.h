/* upkeep.h: the round of chores that keep the two servers in step: the binding, what the gate knows, the clock for
 * holds, and expiry. Every worker does them, and each is safe to do twice at once. Its first round starts the lanes. */
#pragma once

#include "worker/worker.h"

/* Logs the cause and returns NULL if the settings are bad. */
struct upkeep *upkeep_new(struct worker *worker);
void upkeep_free(struct upkeep *upkeep);
