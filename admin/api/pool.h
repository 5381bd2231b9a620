/* pool.h: the API's connections to PostgreSQL, and the bounded line of calls that wait for one. */
#pragma once

#include "http/request.h"
#include "store/store.h"

#define POOL_MAX_WAITING 1000
#define POOL_PATIENCE_MS 5000
#define POOL_TOO_BUSY "too many requests are waiting for PostgreSQL"

/* Lasts until the callback returns. */
struct answer {
    enum store_outcome outcome;
    const struct rows *rows; /* of a query that succeeded */
    const char *failure;     /* NULL if it succeeded */
    int http_code;           /* for that failure */
};

struct pool;

typedef void answer_callback(const struct answer *answer, void *context);

/* Borrows `config`. Logs the cause and returns NULL if it is bad. */
struct pool *pool_new(struct event_base *loop, const struct postgres_config *config, int size);

/* Fails every unanswered call, and from now on each new one. */
void pool_close(struct pool *pool);
void pool_free(struct pool *pool);
bool pool_is_idle(const struct pool *pool);

/* Takes `query`. Runs `done` exactly once: before returning, if there is no room to wait. */
void pool_call(struct pool *pool, struct query *query, answer_callback *done, void *context);

/* The same, for one of lib/store's own calls, which `start` makes. */
typedef void call_starter(struct store *store, store_callback *finished, void *call, void *context);
void pool_start(struct pool *pool, call_starter *start, answer_callback *done, void *context);

/* If the call failed, replies with that and returns true. */
bool reply_if_failed(struct http_request *request, const struct answer *answer);
