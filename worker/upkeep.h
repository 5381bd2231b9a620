/* upkeep.h: the round of chores that keep the two servers in step: the binding, what the gate knows, draws and
 * standby lists, the clock for holds, and expiry. Every worker does them, and each is safe to do twice at once. Its
 * first round starts the lanes. */
#pragma once

#include "worker/worker.h"

/* Logs the cause and returns NULL if the settings are bad. */
struct upkeep *upkeep_new(struct worker *worker);
void upkeep_free(struct upkeep *upkeep);

/* Has the next round begin as soon as it can. */
void upkeep_hasten(struct upkeep *upkeep);
