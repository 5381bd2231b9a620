#include "producer/serve.h"

#include <sched.h>

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/thread.h"
#include "http/activation.h"
#include "http/server.h"
#include "producer/announcer.h"
#include "producer/front.h"

#define MOST_FITTED_THREADS 4 /* Redis has only one, and can keep up with no more */
#define ROLL_CALL_MS 2000
#define FLUSH_MS 100          /* for the last replies to leave, when stopping */
#define ARRIVAL_GRACE_MS 2000 /* for the request of a connection that was accepted just before that */
#define STOP INT_MAX          /* any other message is a connection's socket */

/* Where one thread works. */
struct desk {
    struct event_base *loop;
    struct front front;
    struct http_server *server;
    struct thread *thread; /* NULL for the first, which is the main thread's */
};

struct service {
    struct desk *desks;
    int desk_count, next_desk;
    struct tally tally;
    struct announcer *announcer;
    struct event *roll_call, *flush;
    int64_t stopped_at_ms, ended_before_flush;
};

#define FOR_EACH_DESK(each, service)                                                                                   \
    for (struct desk *each = (service)->desks; (each) < (service)->desks + (service)->desk_count; (each)++)

/* Half of the cores that we may use: the kernel's networking, and often Redis, need the rest. */
static int count_threads(const struct http_config *config)
{
    cpu_set_t cores;

    if (config->threads)
        return (int)config->threads;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return MOST_FITTED_THREADS; /* there are more than the set can hold */
    return CLAMP(CPU_COUNT(&cores) / 2, 1, MOST_FITTED_THREADS);
}

static void on_message(int message, void *context)
{
    struct desk *desk = context;

    if (message == STOP) {
        http_server_stop_listening(desk->server);
        submitter_stop_waiting(desk->front.submitter);
    } else {
        http_server_adopt(desk->server, message);
    }
}

static void tell(struct desk *desk, int message)
{
    if (desk->thread)
        thread_send(desk->thread, message);
    else
        on_message(message, desk);
}

static void deal(int socket, void *context)
{
    struct service *service = context;

    tell(&service->desks[service->next_desk], socket);
    service->next_desk = (service->next_desk + 1) % service->desk_count;
}

static void call_roll(const struct service *service)
{
    FOR_EACH_DESK (desk, service) {
        if (desk->thread)
            thread_call_roll(desk->thread);
    }
}

static void on_roll_call_due(evutil_socket_t unused, short what, void *service)
{
    call_roll(service);
}

static bool expects_request(const struct service *service)
{
    FOR_EACH_DESK (desk, service) {
        if (http_server_expects_request(desk->server))
            return monotonic_ms() < service->stopped_at_ms + ARRIVAL_GRACE_MS;
    }
    return false;
}

/* The loop ends after a whole flush with no request under way. */
static void on_flushed(evutil_socket_t unused, short what, void *context)
{
    struct service *service = context;

    call_roll(service); /* so that all have taken what they were dealt */
    if (!expects_request(service) && service->tally.begun == service->ended_before_flush)
        event_base_loopbreak(service->desks->loop);
    service->ended_before_flush = service->tally.ended;
}

static void stop(void *context)
{
    struct service *service = context;

    announcer_leave(service->announcer);
    FOR_EACH_DESK (desk, service)
        tell(desk, STOP);
    call_roll(service);
    service->stopped_at_ms = monotonic_ms();
    service->ended_before_flush = service->tally.ended;
    timer_start(service->flush, FLUSH_MS);
}

static struct desk *add_desk(struct service *service, const struct config *config)
{
    struct desk *desk = &service->desks[service->desk_count++];

    desk->loop = loop_new();
    return front_init(&desk->front, desk->loop, config, &service->tally) ? desk : NULL;
}

static bool open_first_desk(struct service *service, const struct config *config)
{
    struct desk *desk = add_desk(service, config);

    if (!desk || !submitter_may_start(desk->front.submitter))
        return false;
    desk->server = http_server_activate(desk->loop, &config->http, "http.listen", front_routes, &desk->front);
    if (desk->server)
        http_server_deal(desk->server, deal, service);
    return desk->server != NULL;
}

/* Each looks at Redis before it serves, so that /healthz is the same from all. One wait for an absent Redis is enough.
 */
static bool open_other_desk(struct service *service, const struct config *config)
{
    const struct desk *first = service->desks;
    struct desk *desk = add_desk(service, config);

    if (!desk)
        return false;
    submitter_keep_quiet(desk->front.submitter);
    if (!submitter_problem(first->front.submitter))
        submitter_may_start(desk->front.submitter);
    desk->server = http_server_new_like(first->server, desk->loop, &desk->front);
    desk->thread = desk->server ? thread_start(desk->loop, on_message, desk) : NULL;
    return desk->thread != NULL;
}

static void close_desk(struct desk *desk)
{
    g_clear_pointer(&desk->thread, thread_join);
    g_clear_pointer(&desk->server, http_server_free);
    front_clear(&desk->front);
    event_base_free(desk->loop);
}

static void run(struct service *service)
{
    struct desk *first = service->desks;

    service->announcer = announcer_new(first->loop, submitter_queue(first->front.submitter));
    service->flush = event_new(first->loop, -1, EV_PERSIST, on_flushed, service);
    service->roll_call = event_new(first->loop, -1, EV_PERSIST, on_roll_call_due, service);
    timer_start(service->roll_call, ROLL_CALL_MS);
    loop_serve(first->loop, stop, service);
    event_free(service->roll_call);
    event_free(service->flush);
    announcer_free(service->announcer);
}

enum exit_status serve(const struct config *config, char **arguments)
{
    int threads = count_threads(&config->http);
    g_autofree struct desk *desks = g_new0(struct desk, threads);
    struct service service = { .desks = desks };

    log_as_daemon();
    bool is_open = open_first_desk(&service, config);
    while (is_open && service.desk_count < threads)
        is_open = open_other_desk(&service, config);
    if (is_open)
        run(&service);
    FOR_EACH_DESK (desk, &service)
        close_desk(desk);
    return is_open ? EXIT_DONE : EXIT_BAD_INPUT;
}
