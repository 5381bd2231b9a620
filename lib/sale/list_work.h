/* list_work.h: what a queue's workers have to do for draws and standby lists. */
#pragma once

#include "sale/batch.h"

#define MAX_DUE_DRAWS 100 /* as in orderq.find_list_work */

struct draw_turn {
    bool is_ours;        /* this worker is the one that decides the queue's drawn entries */
    struct cutoff ready; /* of a draw that can now be made; or zeroes */
};

struct list_work {
    bool has_standby_work, has_draw_work;
    bool has_untold;     /* decisions of entries, which Redis lacks */
    int next_draw_in_ms; /* 0 if none is near */
    int due_count;
    struct {
        int64_t at_ms;
        bool is_ours; /* it waits for nothing but this queue's backlog */
    } due[MAX_DUE_DRAWS];

    struct draw_turn turn; /* Redis's answer to that */
};
