/* loop.h: the event loop, for commands and for daemons under systemd. */
#pragma once

#include <event2/event.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define PRIORITY_URGENT 0 /* events have the other priority unless told so */

struct event_base *loop_new(void);

/* A loop that can also watch regular files, and suits only a few descriptors. */
struct event_base *loop_new_for_files(void);

/* How a command waits for an asynchronous call. */
void loop_run_until(struct event_base *loop, const bool *done);

/* Tells systemd that we are ready, feeds its watchdog, and runs until event_base_loopbreak.
 * SIGTERM or SIGINT calls `stop` once; the loop ends anyway after another signal or ten more seconds. */
void loop_serve(struct event_base *loop, void (*stop)(void *context), void *context);

/* The line that `systemctl status` shows. */
void loop_set_status(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Writes a socket's output in this turn of the loop. It nearly always has room, so asking first only costs time. */
struct bufferevent;
void socket_write_now(struct bufferevent *socket);

/* Starts or restarts a timer. */
void timer_start(struct event *timer, int64_t delay_ms);

typedef struct event_base event_base;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(event_base, event_base_free)
