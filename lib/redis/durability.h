/* durability.h: whether a Redis server will keep what it confirms. */
#pragma once

#include "redis/client.h"

struct durability_fault {
    const char *problem, *remedy;
    bool is_setting; /* as opposed to a replica that is away for now */
};

/* `reached` is false if Redis did not answer. Otherwise `fault` is a constant, or NULL if all is well. */
typedef void durability_callback(bool reached, const struct durability_fault *fault, void *context);

/* Owned by the caller, and in use until `done` runs. */
struct durability_check {
    struct redis *redis;
    durability_callback *done;
    void *context;
    enum {
        SYNC_UNKNOWN,
        SYNC_LAZY,
        SYNC_ALWAYS
    } sync;
};

void durability_check(struct durability_check *check);
