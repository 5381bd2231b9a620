/* decide.h: who gets what. No I/O and no clock: the same batch and facts always give the same decisions.
 *
 * An intent's items are summed into one claim on each of their goods and groups. It is accepted if every claim fits,
 * and then takes them all. One that only stock refuses, or could, may become an entry in a draw or on
 * standby. When its turn comes it is decided here again, in a batch of another source. */
#pragma once

#include "sale/batch.h"

/* Forgets the decisions that are not committed, and makes up to `at_most` afresh, in queue order. Returns how many. */
int decide(struct batch *batch, int at_most);

/* The same for this one alone, as if it were first. False if it needs no decision. */
bool decide_alone(struct batch *batch, struct queued_intent *queued);

/* Whether the decisions leave enough of each supply that they take for everyone in an older batch, and take no place on
 * standby or among a draw's latecomers before them. Until they do, committing them could put a later buyer before an
 * earlier one. The write checks this again. */
bool spares_those_ahead(const struct batch *batch);

/* Whether every decision is an order and every supply is drawn on, so that the write checks all that was assumed. */
bool only_takes_units(const struct batch *batch);
