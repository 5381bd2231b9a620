/* stoppage.h: a time in which buyers could not pay, and which so does not count against their holds: a pause, or an
 * outage of PostgreSQL. Redis collects a queue's stoppages, and PostgreSQL moves the deadlines. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "core/clock.h"

#define STOPPAGE_NAME_SIZE 64
#define STOPPAGE_LASTS (-1)

struct stoppage {
    char name[STOPPAGE_NAME_SIZE];
    int64_t began_ms;  /* on this process's monotonic clock */
    int64_t length_ms; /* or STOPPAGE_LASTS */
};

struct stoppages {
    char pause[STOPPAGE_NAME_SIZE]; /* the name of the one in force, or empty */
    int count;
    struct stoppage *list;
};

/* On this process's monotonic clock. All zero if there is none. */
struct period {
    int64_t began_ms, ended_ms;
};

/* How one worker has found PostgreSQL. */
struct sightings {
    struct period down; /* out of its reach, standing still, or taking no writes */
    struct period up;   /* without a break, until its latest probe */
    struct period full; /* failing writes for want of space or memory */
};

static inline void stoppages_clear(struct stoppages *stoppages)
{
    g_free(stoppages->list);
    *stoppages = (struct stoppages){ 0 };
}
