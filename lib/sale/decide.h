/* decide.h: who gets what. No I/O and no clock: the same batch and facts always give the same decisions. */
#pragma once

#include "sale/batch.h"

/* Forgets the decisions that are not committed, and makes up to `at_most` afresh, in queue order. Returns how many. */
int decide(struct batch *batch, int at_most);

/* Whether those decisions leave enough of each goods that they take for everyone in an older batch. Until they do,
 * committing them could put a later buyer before an earlier one. */
bool spares_those_ahead(const struct batch *batch);
