#include "worker/upkeep_watch.h"

#define LATE_MS 2500 /* more than a call may wait for a lock */

void watch_init(struct watch *watch)
{
    *watch = (struct watch){ .answered_ms = monotonic_ms(), .written_ms = monotonic_ms() };
}

static void extend(struct period *period, int64_t began_ms)
{
    if (!period->ended_ms)
        period->began_ms = began_ms;
    period->ended_ms = monotonic_ms();
}

void watch_note_up(struct watch *watch)
{
    if (watch->is_down)
        watch->seen.down.ended_ms = monotonic_ms();
    watch->is_down = false;
    extend(&watch->seen.up, monotonic_ms());
}

void watch_note_down(struct watch *watch)
{
    extend(&watch->seen.down, watch->answered_ms);
    watch->is_down = true;
    watch->seen.up = (struct period){ 0 };
}

void watch_note_answer(struct watch *watch, int64_t asked_ms, int64_t *usual_ms)
{
    int64_t took_ms = monotonic_ms() - asked_ms;

    if (asked_ms - watch->answered_ms > LATE_MS) /* we were away, and cannot speak for that time */
        watch->seen.up = (struct period){ 0 };
    if (usual_ms) {
        if (took_ms > LATE_MS + *usual_ms)
            watch_note_down(watch);
        *usual_ms = MAX(took_ms, *usual_ms * 15 / 16); /* it forgets slowly, so lasting load is late only once */
    }
    watch->answered_ms = monotonic_ms();
}

void watch_note_write(struct watch *watch)
{
    watch->written_ms = monotonic_ms();
}

void watch_note_full(struct watch *watch)
{
    extend(&watch->seen.full, watch->written_ms);
}

bool watch_has_news(const struct watch *watch)
{
    return watch->seen.down.ended_ms || watch->seen.full.ended_ms;
}

void watch_note_told(struct watch *watch)
{
    if (!watch->is_down)
        watch->seen.down = (struct period){ 0 };
    watch->seen.full = (struct period){ 0 };
}
