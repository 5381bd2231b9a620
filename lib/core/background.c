#include "core/background.h"

#include <glib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Shared by the loop and the thread; whichever lets go last frees it. */
struct background {
    void *job;
    void (*work)(void *job);
    void (*release)(void *job);
    void (*done)(void *job, void *context);
    void *context;
    int finished_fd;
    struct event *finished;
    GThread *thread;
};

static _Atomic bool any_abandoned;

bool background_may_be_running(void)
{
    return any_abandoned;
}

static void clear(void *box)
{
    struct background *background = box;

    background->release(background->job);
    close(background->finished_fd);
}

static void *run(void *box)
{
    struct background *background = box;

    background->work(background->job);
    eventfd_write(background->finished_fd, 1);
    g_atomic_rc_box_release_full(background, clear);
    return NULL;
}

static void on_finished(evutil_socket_t fd, short what, void *box)
{
    struct background *background = box;

    g_clear_pointer(&background->thread, g_thread_join);
    background->done(background->job, background->context);
    background_abandon(background);
}

struct background *background_start(struct event_base *loop, void *job, void (*work)(void *job),
                                    void (*release)(void *job), void (*done)(void *job, void *context), void *context)
{
    struct background *background = g_atomic_rc_box_new(struct background);

    *background = (struct background){ job, work, release, done, context, .finished_fd = eventfd(0, EFD_CLOEXEC) };
    background->finished = event_new(loop, background->finished_fd, EV_READ, on_finished, background);
    if (background->finished_fd < 0) {
        /* Out of descriptors, so the work will fail at once and say so. */
        work(job);
        event_active(background->finished, EV_READ, 0);
    } else {
        event_add(background->finished, NULL);
        background->thread = g_thread_new("connect", run, g_atomic_rc_box_acquire(background));
    }
    return background;
}

void background_abandon(struct background *background)
{
    if (background->thread)
        any_abandoned = true;
    g_clear_pointer(&background->thread, g_thread_unref);
    event_free(background->finished);
    g_atomic_rc_box_release_full(background, clear);
}
