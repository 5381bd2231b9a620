/* crowd.h: the buyers. Each asks the front for one unit, and asks again under the same id until it has a decision. */
#pragma once

#include "admin/rehearse/stage.h"

#define CROWD_AT_ONCE 500 /* within the usual limit of 1,024 open files */

/* The buyers who got one answer. */
struct outcome {
    GArray *waits_ms; /* of float: from a buyer's first request to their decision */
    int64_t first_asked_us, last_answered_us;
};

struct tally {
    struct outcome accepted, sold_out;
    int64_t retries;
    double seconds, processor_seconds; /* that the sale took, and that we spent on sending it */
};

/* Waits for the stage to be ready, and sends them all, with a progress bar if stderr is a terminal. Returns false,
 * having logged any cause but the stage's going down, unless each has a decision. Either way, tally_clear follows. */
bool crowd_rush(struct stage *stage, int64_t buyers, struct tally *tally);
void tally_clear(struct tally *tally);
