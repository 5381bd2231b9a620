#include "producer/announcer.h"

#include <unistd.h>

#include "core/loop.h"
#include "queue/operate.h"

#define ANNOUNCE_EVERY_MS 2000 /* each one syncs Redis's log, and a front is missed after 5 s */

struct announcer {
    struct queue *queue;
    struct event *timer;
    char *name;
};

static void on_announced(int64_t unused, void *context)
{
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
    struct announcer *announcer = context;

    queue_announce_front(announcer->queue, announcer->name, false, on_announced, NULL);
    timer_start(announcer->timer, ANNOUNCE_EVERY_MS);
}

void announcer_leave(struct announcer *announcer)
{
    event_del(announcer->timer);
    queue_announce_front(announcer->queue, announcer->name, true, on_announced, NULL);
}

struct announcer *announcer_new(struct event_base *loop, struct queue *queue)
{
    struct announcer *announcer = g_new(struct announcer, 1);

    announcer->queue = queue;
    announcer->name = g_strdup_printf("%s:%d", g_get_host_name(), getpid());
    announcer->timer = evtimer_new(loop, on_timer, announcer);
    timer_start(announcer->timer, 0);
    return announcer;
}

void announcer_free(struct announcer *announcer)
{
    event_free(announcer->timer);
    g_free(announcer->name);
    g_free(announcer);
}
