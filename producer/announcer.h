/* announcer.h: a front's heartbeat, by which `status` notices that the last one has gone. */
#pragma once

#include "queue/queue.h"

struct announcer;

/* Borrows `queue`. */
struct announcer *announcer_new(struct event_base *loop, struct queue *queue);
void announcer_free(struct announcer *announcer);

/* Says goodbye, without waiting for Redis to hear it. */
void announcer_leave(struct announcer *announcer);
