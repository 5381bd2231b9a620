/* durability.h: whether a Redis server will take writes, and keep what it confirms. */
#pragma once

#include "redis/client.h"

struct durability_fault {
    const char *kind; /* a word for programs, which never changes. Several faults may share one. */
    const char *problem, *remedy;
    bool is_setting; /* as opposed to a state that may pass */
    bool is_full;    /* Redis turns new data away itself, and is otherwise sound */
};

/* `reached` is false if Redis did not answer as the primary. Otherwise `fault` is a constant, or NULL if all is well.
 */
typedef void durability_callback(bool reached, const struct durability_fault *fault, void *context);

/* Owned by the caller, who zeroes the private part, and in use until `done` runs. Reuse it: it learns. */
struct durability_check {
    struct redis *redis;
    durability_callback *done;
    void *context;

    /* Private. */
    struct {
        enum {
            SETTINGS_ABSENT, /* as on a hosted Redis */
            SETTINGS_FORBIDDEN,
            SETTINGS_READ
        } access;
        bool syncs_always;
        char eviction[32];
        int64_t rewrite_min_bytes, rewrite_percent;
    } settings;
    const struct durability_fault *write_fault;
    bool is_unanswered, lacked_log;
    int replicas_to_confirm;
};

/* Adds nothing to Redis's log. */
void durability_check(struct durability_check *check);

/* `failure` is NULL if the writes are as safe as redis.durability asks. */
typedef void confirmation_callback(const char *failure, void *context);

/* Owned by the caller, and in use until `done` runs. */
struct confirmation {
    const struct durability_check *check; /* which has lately passed, over this same connection */
    confirmation_callback *done;
    void *context;
    int replicas; /* private */
};

/* Waits for replicas to have all that the connection wrote, if the mode needs that; or else runs `done` before
 * returning. Call it from the callback of the write. */
void durability_confirm(struct confirmation *confirmation);
