/* sentinel.h: asking the Sentinels where the primary is. */
#pragma once

#include "redis/link.h"

struct sentinel;

/* `primary` is NULL if no Sentinel told, and `failure` then says why the last did not. */
typedef void sentinel_callback(const struct address *primary, const char *failure, void *context);

/* Borrows `config` and `tls`, and takes `password`. */
struct sentinel *sentinel_new(struct event_base *loop, const struct redis_config *config, struct ssl_ctx_st *tls,
                              char *password, sentinel_callback *on_answer, void *context);
void sentinel_free(struct sentinel *sentinel);

/* Tries each Sentinel in turn, starting with the last that answered. Does nothing if a question is already out. */
void sentinel_ask(struct sentinel *sentinel);

/* The name to expect in the certificate of a server that was found by its IP address is the one in redis.url. */
const char *tls_name_of(const struct redis_config *config, const struct address *server);
