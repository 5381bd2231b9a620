#include "core/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "core/log.h"

#define ROLL_CALL (-1)

struct thread {
    pthread_t id;
    struct event_base *loop;
    message_callback *on_message;
    void *context;
    int pipe[2];
    sem_t is_present;
};

static void on_readable(evutil_socket_t pipe, short what, void *context)
{
    struct thread *thread = context;
    int messages[256];
    ssize_t bytes = read(pipe, messages, sizeof messages);

    if (bytes == 0)
        event_base_loopbreak(thread->loop);
    for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *messages; i++) {
        if (messages[i] == ROLL_CALL)
            sem_post(&thread->is_present);
        else
            thread->on_message(messages[i], thread->context);
    }
}

static void *run(void *context)
{
    struct thread *thread = context;
    struct event *readable = event_new(thread->loop, thread->pipe[0], EV_READ | EV_PERSIST, on_readable, thread);

    event_add(readable, NULL);
    event_base_dispatch(thread->loop);
    event_free(readable);
    return NULL;
}

/* Returns an errno, or 0. */
static int spawn(struct thread *thread)
{
    sigset_t all, ours;

    if (pipe2(thread->pipe, O_CLOEXEC) != 0)
        return errno;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &ours);
    int error = pthread_create(&thread->id, NULL, run, thread);
    pthread_sigmask(SIG_SETMASK, &ours, NULL);
    if (error) {
        close(thread->pipe[0]);
        close(thread->pipe[1]);
    }
    return error;
}

struct thread *thread_start(struct event_base *loop, message_callback *on_message, void *context)
{
    g_autofree struct thread *thread = g_new(struct thread, 1);

    *thread = (struct thread){ .loop = loop, .on_message = on_message, .context = context };
    sem_init(&thread->is_present, false, 1);

    int error = spawn(thread);
    if (error)
        log_error("could not start a thread: %s", g_strerror(error));
    return error ? NULL : g_steal_pointer(&thread);
}

void thread_send(struct thread *thread, int message)
{
    if (TEMP_FAILURE_RETRY(write(thread->pipe[1], &message, sizeof message)) < 0)
        g_error("could not reach a thread: %s", g_strerror(errno));
}

void thread_call_roll(struct thread *thread)
{
    TEMP_FAILURE_RETRY(sem_wait(&thread->is_present));
    thread_send(thread, ROLL_CALL);
}

void thread_join(struct thread *thread)
{
    close(thread->pipe[1]);
    pthread_join(thread->id, NULL);
    close(thread->pipe[0]);
    sem_destroy(&thread->is_present);
    g_free(thread);
}
