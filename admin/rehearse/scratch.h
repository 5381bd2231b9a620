/* scratch.h: a rehearsal's own database and queue, which share one random name. */
#pragma once

#include "config/config.h"
#include "store/scratch.h"

struct scratch {
    char *name;
    struct config config; /* the caller's, borrowed, but for the queue's name */
    struct scratch_database *database;
    bool may_exist;
};

/* Creates nothing unless both servers allow it all; the hints then have the grants. Whatever it returns, the caller
 * ends with scratch_remove. */
enum exit_status scratch_create(struct scratch *scratch, const struct config *config);

/* Waits out a short outage. After a longer one, says what is left. */
enum exit_status scratch_remove(struct scratch *scratch);
