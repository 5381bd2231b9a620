/* store.h: one connection to PostgreSQL, for one call at a time. This folder is the only code that uses libpq. */
#pragma once

#include <event2/event.h>

#include "store/query.h"
#include "store/settings.h"

#define STORE_DEADLINE_MS 5000

enum store_outcome {
    STORE_DONE,
    STORE_ALREADY_DECIDED, /* nothing was written: an id has a decision that was not read */
    STORE_OVER_LIMIT,      /* nothing was written: a buyer has orders that were not read */
    STORE_STALE,           /* nothing was written: something else changed since it was read */
    STORE_LOCKED,          /* nothing was written: someone holds a row */
    STORE_TOO_SLOW,        /* nothing was written: the server's statement_timeout ran out */
    STORE_REJECTED,        /* PostgreSQL will never accept this data */
    STORE_NO_SCHEMA,       /* it is missing, or of another version */
    STORE_FAILED,          /* for any other reason, such as a missing right or a full disk */
    STORE_UNREACHABLE,     /* the statement may have committed; reading again tells */
};

struct store;

/* `rows` is borrowed, and NULL unless the outcome is STORE_DONE. */
typedef void rows_callback(enum store_outcome outcome, const struct rows *rows, void *context);
typedef void store_callback(enum store_outcome outcome, void *context);

/* Borrows `config`. Logs the cause and returns NULL if its URL or password file is bad. */
struct store *store_new(struct event_base *loop, const struct postgres_config *config);

/* Drops an unanswered call without running its callback. Not to be called from one. */
void store_free(struct store *store);

/* Takes `query`, connecting first if need be, and runs it as one autocommit statement. Runs `done` exactly once, and
 * never before returning. Logs nothing. */
void store_call(struct store *store, struct query *query, rows_callback *done, void *context);

/* Why the latest call failed, on one line. */
const char *store_failure(const struct store *store);
bool store_timed_out(const struct store *store);

bool store_is_connected(const struct store *store);

/* Closes the connection if no call is using it. */
void store_drop_if_idle(struct store *store);

typedef struct store store_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_handle, store_free)
