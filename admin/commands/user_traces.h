/* user_traces.h: erasing a buyer from Redis, after PostgreSQL. It finds what is left by their id, and so can be
 * repeated when PostgreSQL no longer knows it. */
#pragma once

#include "admin/database.h"
#include "admin/session.h"

struct traces {
    struct session *session;
    struct database *database;
    const char *user_id;
    const char *pseudonym; /* for a result that has no decision in the log to take one from */
    int64_t results, dead_letters;
};

enum traces_end {
    TRACES_GONE,
    TRACES_RENEWED,   /* an intent of theirs was decided after PostgreSQL's part */
    TRACES_IN_FLIGHT, /* gone, but a batch that is stuck may bring some back */
    TRACES_REDIS_FAILED,
    TRACES_POSTGRES_FAILED,
};

/* Adds to the counts. */
enum traces_end erase_traces(struct traces *traces);
