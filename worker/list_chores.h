/* list_chores.h: upkeep's part in draws and standby lists. It finds the entries whose turn has come, for a lane to
 * decide, and tells Redis of every entry's new decision, whoever made it. */
#pragma once

#include "queue/answers.h"
#include "queue/upkeep.h"
#include "store/lists.h"
#include "worker/worker.h"

/* Starts zeroed, but for the first five. */
struct list_chores {
    struct worker *worker;
    struct store *store;
    struct gate_progress *progress;
    store_callback *done;
    void *context;

    struct list_work work;
    struct untold untold;
    struct telling telling;
    int64_t began_at_us, until_ms;
    struct event *draw_timer;
};

/* `began_at_us` is the start of the round, on PostgreSQL's clock. `done` runs once, later, and soon after `until_ms` at
 * most. */
void list_chores_run(struct list_chores *chores, int64_t began_at_us, int64_t until_ms);
void list_chores_clear(struct list_chores *chores);
