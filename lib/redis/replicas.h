/* replicas.h: how many replicas must confirm a write, so that whichever is promoted has it.
 *
 * That is all of them, and the primary's own count will not do: a replica leaves its primary at the moment that it is
 * promoted, and the others go on confirming. So one that has left or gone silent is still expected for a while. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define REPLICA_EXPECTED_MS 5000 /* after this much silence Sentinel will not promote a replica either */
#define MAX_REPLICAS 32          /* any more are not waited for */

/* One source's view: for how long each replica has been silent, shortest first. Starts zeroed. */
struct sighting {
    int count;
    int64_t silent_ms[MAX_REPLICAS];
};

/* Passes over a replica that has been silent for too long. */
void sighting_add(struct sighting *sighting, int64_t silent_ms);

/* What all sources have told of one primary's replicas. Starts zeroed. */
struct replicas {
    int64_t expected_until_ms[MAX_REPLICAS]; /* [i] is for there being more than i */
};

void replicas_note(struct replicas *replicas, const struct sighting *sighting);

/* At least 1. */
int replicas_expected(const struct replicas *replicas);
