#include "core/loop.h"

#include <event2/bufferevent.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "core/log.h"

#define STOP_WITHIN_S 10

struct service {
    struct event_base *loop;
    void (*stop)(void *context);
    void *context;
    bool stopping;
};

static struct event_base *loop_with_features(int features)
{
    struct event_config *config = event_config_new();

    event_config_require_features(config, features);
    /* The change list saves most of the epoll_ctl calls that a request would make. */
    event_config_set_flag(config, EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST | EVENT_BASE_FLAG_PRECISE_TIMER);
    struct event_base *loop = event_base_new_with_config(config);
    event_config_free(config);
    if (!loop)
        g_error("could not create the event loop");
    event_base_priority_init(loop, 2);
    return loop;
}

struct event_base *loop_new(void)
{
    return loop_with_features(0);
}

struct event_base *loop_new_for_files(void)
{
    return loop_with_features(EV_FEATURE_FDS);
}

void loop_run_until(struct event_base *loop, const bool *done)
{
    while (!*done)
        event_base_loop(loop, EVLOOP_ONCE);
}

static void on_signal(evutil_socket_t signal_number, short what, void *context)
{
    struct service *service = context;

    if (service->stopping) {
        event_base_loopbreak(service->loop);
        return;
    }
    service->stopping = true;
    log_info("stopping");
    sd_notify(false, "STOPPING=1");
    event_base_loopexit(service->loop, &(struct timeval){ .tv_sec = STOP_WITHIN_S });
    service->stop(service->context);
}

static void feed_watchdog(evutil_socket_t unused, short what, void *context)
{
    sd_notify(false, "WATCHDOG=1");
}

void loop_serve(struct event_base *loop, void (*stop)(void *context), void *context)
{
    struct service service = { .loop = loop, .stop = stop, .context = context };
    struct event *terminate = evsignal_new(loop, SIGTERM, on_signal, &service);
    struct event *interrupt = evsignal_new(loop, SIGINT, on_signal, &service);
    struct event *watchdog = event_new(loop, -1, EV_PERSIST, feed_watchdog, NULL);
    uint64_t watchdog_us;

    event_add(terminate, NULL);
    event_add(interrupt, NULL);
    if (sd_watchdog_enabled(false, &watchdog_us) > 0)
        timer_start(watchdog, (int64_t)watchdog_us / 1000 / 4);
    sd_notify(false, "READY=1");

    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    event_base_dispatch(loop);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL); /* we are on the way out already */

    event_free(watchdog);
    event_free(interrupt);
    event_free(terminate);
}

void loop_set_status(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *status = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sd_notifyf(false, "STATUS=%s", status);
}

void socket_write_now(struct bufferevent *socket)
{
    event_base_active_by_fd(bufferevent_get_base(socket), bufferevent_getfd(socket), EV_WRITE);
}

void timer_start(struct event *timer, int64_t delay_ms)
{
    event_add(timer, &(struct timeval){ .tv_sec = delay_ms / 1000, .tv_usec = delay_ms % 1000 * 1000 });
}
