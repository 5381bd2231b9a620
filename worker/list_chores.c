#include "worker/list_chores.h"

#include "core/clock.h"
#include "core/loop.h"
#include "worker/pool.h"
#include "worker/upkeep.h"

static void read_untold(struct list_chores *chores);

static void on_told(int64_t is_bound, void *context)
{
    struct list_chores *chores = context;

    if (is_bound == 1) {
        read_untold(chores);
    } else {
        untold_clear(&chores->untold); /* it will be handed out again */
        chores->done(STORE_DONE, chores->context);
    }
}

static void tell(struct list_chores *chores)
{
    chores->telling = (struct telling){ chores->untold.decided, &chores->progress->history, NULL };
    queue_tell(chores->worker->queue, &chores->telling, on_told, chores);
}

static void on_untold(enum store_outcome outcome, void *context)
{
    struct list_chores *chores = context;

    if (chores->untold.decided && monotonic_ms() < chores->until_ms)
        tell(chores);
    else
        chores->done(outcome, chores->context);
}

static void read_untold(struct list_chores *chores)
{
    store_next_untold(chores->store, chores->worker->config->queue.name, chores->progress->history.id,
                      chores->progress->told_until_us, &chores->untold, on_untold, chores);
}

static void on_cut_off(int64_t unused, void *context)
{
    struct list_chores *chores = context;
    const struct list_work *work = &chores->work;

    if (work->has_standby_work || (work->turn.is_ours && (work->has_draw_work || work->turn.ready.draw_at_ms)))
        pool_want_entries(chores->worker->pool, work->turn);
    if (chores->untold.decided) { /* from a round that ran out of time */
        tell(chores);
    } else if (work->has_untold) {
        read_untold(chores);
    } else {
        chores->progress->all_told_in = chores->progress->history.id;
        chores->progress->told_until_us = chores->began_at_us;
        chores->done(STORE_DONE, chores->context);
    }
}

static void on_draw_time(evutil_socket_t unused, short what, void *upkeep)
{
    upkeep_hasten(upkeep);
}

/* An intent with no stamp is in time for a draw until its cutoff, so the two are kept close. */
static void wake_for_draw(struct list_chores *chores)
{
    if (!chores->draw_timer)
        chores->draw_timer = evtimer_new(chores->worker->loop, on_draw_time, chores->worker->upkeep);
    timer_start(chores->draw_timer, chores->work.next_draw_in_ms);
}

static void on_work_found(enum store_outcome outcome, void *context)
{
    struct list_chores *chores = context;

    if (chores->work.next_draw_in_ms)
        wake_for_draw(chores);
    if (outcome != STORE_DONE)
        chores->done(outcome, chores->context);
    else if (chores->work.has_draw_work || chores->work.due_count)
        queue_cut_off(chores->worker->queue, chores->worker->name, &chores->work, on_cut_off, chores);
    else
        on_cut_off(0, chores);
}

void list_chores_run(struct list_chores *chores, int64_t began_at_us, int64_t until_ms)
{
    chores->began_at_us = began_at_us;
    chores->until_ms = until_ms;
    store_find_list_work(chores->store, chores->worker->config->queue.name, chores->progress->history.id, &chores->work,
                         on_work_found, chores);
}

void list_chores_clear(struct list_chores *chores)
{
    untold_clear(&chores->untold);
    g_clear_pointer(&chores->draw_timer, event_free);
}
