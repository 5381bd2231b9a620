/* sentinel.h: asking the Sentinels where the primary is, and what could take its place. */
#pragma once

#include "redis/link.h"
#include "redis/replicas.h"

struct sentinel;

struct sentinel_answer {
    const char *failure;   /* NULL, unless no Sentinel told; and then why the last did not */
    bool is_misconfigured; /* every one of them failed for a reason that waiting will not mend */
    struct address primary;
    struct sighting replicas;
};

typedef void sentinel_callback(const struct sentinel_answer *answer, void *context);

/* Borrows `config` and `tls`, and takes `password`. */
struct sentinel *sentinel_new(struct event_base *loop, const struct redis_config *config, struct ssl_ctx_st *tls,
                              char *password, sentinel_callback *on_answer, void *context);
void sentinel_free(struct sentinel *sentinel);

/* Tries each Sentinel in turn, starting with the last that answered. Does nothing if a question is already out. */
void sentinel_ask(struct sentinel *sentinel);

/* The name to expect in the certificate of a server that was found by its IP address is the one in redis.url. */
const char *tls_name_of(const struct redis_config *config, const struct address *server);
