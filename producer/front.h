/* front.h: one thread's share of the HTTP front. docs/openapi.yaml describes its routes. */
#pragma once

#include <stdatomic.h>

#include "http/routes.h"
#include "producer/submit.h"

/* All that the threads share. */
struct tally {
    _Atomic int64_t replies[STATUS_COUNT];
    _Atomic int64_t waiting;
    _Atomic int64_t begun, ended; /* requests that go to Redis */
};

/* The context of the routes. */
struct front {
    const struct config *config;
    struct tally *tally;
    struct submitter *submitter;
    GString *body;
};

extern const struct route front_routes[];

/* Logs the cause and returns false if the settings are bad. It must be cleared even then. */
bool front_init(struct front *front, struct event_base *loop, const struct config *config, struct tally *tally);
void front_clear(struct front *front);
