/* list_chores.h: upkeep's part in draws and standby lists. It finds the entries whose turn has come, for a lane to
 * decide, and tells Redis of every entry's new decision, whoever made it. */
#pragma once

#include "store/lists.h"
#include "worker/worker.h"

/* Starts zeroed, but for the first four. */
struct list_chores {
    struct worker *worker;
    struct store *store;
    store_callback *done;
    void *context;

    struct list_work work;
    struct untold untold;
    int64_t tellings, until_ms;
    struct event *draw_timer;
};

/* `tellings` is Redis's count at the start of the round. `done` runs once, later, and soon after `until_ms` at most. */
void list_chores_run(struct list_chores *chores, int64_t tellings, int64_t until_ms);
void list_chores_clear(struct list_chores *chores);
