/* stage.h: a shop on the scratch database and queue: its schema, one goods, a worker and a front. */
#pragma once

#include "admin/rehearse/child.h"
#include "admin/rehearse/scratch.h"

#define STAGE_GOODS "rehearsal"

struct stage {
    char **environment; /* which gives a child our settings, but for the scratch */
    char *front_address, *token;
    int port_holder;
    struct child *worker, *front;
};

/* Whether a child could read the configuration that we did. Logs why not. */
bool stage_can_share_settings(const struct config *config);

/* Returns once the daemons are started, which is before they are ready. Whatever it returns, stage_close follows. */
enum exit_status stage_open(struct stage *stage, const struct scratch *scratch, int64_t units);

/* False once a daemon has ended, or we are interrupted. */
bool stage_is_up(struct stage *stage);

/* Stops the daemons, and returns the worse of their exit statuses. */
enum exit_status stage_close(struct stage *stage);
