/* problems.h: what needs the operator, worked out from what the servers said. No I/O. */
#pragma once

#include "queue/operate.h"
#include "redis/durability.h"

/* All borrowed. Whatever is not known is NULL, and gives rise to no problem. */
struct symptoms {
    const struct queue_config *config;
    const char *redis_failure;
    const struct durability_fault *redis_fault;
    const struct queue_status *queue;
    const char *postgres_failure;
    bool postgres_is_locked; /* that failure was a wait for a lock */
    const json_t *database;  /* from orderq.health() */
};

enum severity {
    SEVERITY_NONE,
    SEVERITY_WARNING,
    SEVERITY_CRITICAL, /* buyers are not being served */
    SEVERITY_HALTING,  /* and workers cannot decide, so their /healthz fails */
};

struct problem_kind {
    const char *name; /* for programs, and never changed */
    enum severity severity;
    const char *summary; /* names no host or goods, so anyone may read it */
    char *(*describe)(const struct symptoms *symptoms, const struct problem_kind *kind); /* NULL if it is absent */
};

/* Causes come before their effects, and warnings last. Ends with a NULL name. */
extern const struct problem_kind problem_kinds[];

bool problem_is_present(const struct problem_kind *kind, const struct symptoms *symptoms);

/* The first that is present and at least so severe, or NULL. */
const struct problem_kind *problems_first(const struct symptoms *symptoms, enum severity at_least);

/* A new array of {"kind", "message"}. */
json_t *problems_describe(const struct symptoms *symptoms);
