/* thread.h: an event loop on a thread of its own, which is spoken to in numbers. */
#pragma once

#include <event2/event.h>

struct thread;

typedef void message_callback(int message, void *context);

/* `loop` and its events belong to the new thread until thread_join. Signals are left to the caller's thread. Logs the
 * cause and returns NULL on failure. */
struct thread *thread_start(struct event_base *loop, message_callback *on_message, void *context);

/* Messages arrive in order. They must not be negative. */
void thread_send(struct thread *thread, int message);

/* Waits for the answer to the last roll call, and makes another. So a loop that hangs stops the caller's too, which a
 * watchdog can see. */
void thread_call_roll(struct thread *thread);

/* Ends the loop once it has had its messages. */
void thread_join(struct thread *thread);
