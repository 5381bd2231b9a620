/* store.h: one connection to PostgreSQL, for one call at a time. This folder is the only code that uses libpq. */
#pragma once

#include <event2/event.h>

#include "core/cli.h"
#include "store/query.h"
#include "store/settings.h"

#define STORE_DEADLINE_MS 5000

enum store_outcome {
    STORE_DONE,
    STORE_ALREADY_DECIDED,  /* nothing was written: an id has a decision that was not read */
    STORE_OVER_LIMIT,       /* nothing was written: a buyer has orders or an entry that were not read */
    STORE_LISTS_FIRST,      /* nothing was written: entries must be served first */
    STORE_STALE,            /* nothing was written: something else changed since it was read */
    STORE_LOCKED,           /* nothing was written: someone holds a row or a table */
    STORE_TOO_SLOW,         /* nothing was written: it ran out of time */
    STORE_REJECTED,         /* PostgreSQL will never accept this data */
    STORE_PERHAPS_REJECTED, /* or else it would accept none just now, as when a trigger is broken */
    STORE_AT_A_LIMIT,       /* the same, but more likely that: the stop before wraparound is one */
    STORE_NO_SCHEMA,        /* it is missing, or of another version */
    STORE_WRONG_DATABASE,   /* see store_expect_database */
    STORE_FAILED,           /* for any other reason, such as a missing right or a full disk */
    STORE_UNREACHABLE,      /* the statement may have committed; reading again tells */
};

struct store;

/* `rows` is borrowed, and NULL unless the outcome is STORE_DONE. */
typedef void rows_callback(enum store_outcome outcome, const struct rows *rows, void *context);
typedef void store_callback(enum store_outcome outcome, void *context);

/* Borrows `config`. Logs the cause and returns NULL if its URL or password file is bad. */
struct store *store_new(struct event_base *loop, const struct postgres_config *config);

/* Drops an unanswered call without running its callback. Not to be called from one. */
void store_free(struct store *store);

/* From now on each call first checks that this is the database named by *database_id, once that is not NULL. */
void store_expect_database(struct store *store, char *const *database_id);

/* Takes `query`, connecting first if need be, and runs it in a transaction of its own, at read committed, after
 * checking the schema's version. The server gives up by itself before the query's deadline, and after 2 s of waiting
 * for a lock, so that no backend is left behind. Runs `done` exactly once, and never before returning. Logs nothing. */
void store_call(struct store *store, struct query *query, rows_callback *done, void *context);

/* Why the latest call failed, on one line. */
const char *store_failure(const struct store *store);
bool store_timed_out(const struct store *store);
bool store_is_password_refused(const struct store *store);
bool store_is_login_refused(const struct store *store); /* for any reason, by a server that is up */
bool store_is_full(const struct store *store);          /* the server lacks space or memory */
bool store_failed_on_constraint(const struct store *store);

/* How a command exits after that outcome: whether trying again may help. */
enum exit_status store_failure_status(const struct store *store, enum store_outcome outcome);

bool store_is_connected(const struct store *store);

/* Closes the connection if no call is using it. */
void store_drop_if_idle(struct store *store);

typedef struct store store_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_handle, store_free)
