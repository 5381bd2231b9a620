/* background.h: one blocking call, such as resolving a name and connecting, on a thread of its own. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

struct background;

/* Runs work(job) on a new thread, and then done(job, context) on the loop. `job` must share nothing with the loop's
 * thread, and is passed to `release` at the end, whether or not the call was abandoned. */
struct background *background_start(struct event_base *loop, void *job, void (*work)(void *job),
                                    void (*release)(void *job), void (*done)(void *job, void *context), void *context);

/* Whether a thread was ever abandoned, and so may still be at work. */
bool background_may_be_running(void);

/* `done` will not run. Not to be called once it has begun to. */
void background_abandon(struct background *background);
