/* database.h: how a command waits for PostgreSQL, one call at a time. Each query in lib/store/admin returns one JSON
 * document, or none. */
#pragma once

#include "config/config.h"
#include "store/facts.h"

struct database {
    struct event_base *loop;
    struct store *store;
    bool answered;
    enum store_outcome outcome;
    json_t *document;
};

/* Logs the cause and returns NULL if the settings are bad. */
struct database *database_new(const struct config *config);
void database_free(struct database *database);

/* A store_callback, whose context is the database. */
void database_answer(enum store_outcome outcome, void *database);

/* Waits for that, and returns whether the call succeeded. */
bool database_await(struct database *database);

/* Calls `on_found` with the logged decision of each key of `by_id` that has one. It may remove that key. */
bool database_find_decisions(struct database *database, GHashTable *by_id,
                             void (*on_found)(const struct reply *logged, void *context), void *context);

/* Takes `query`, runs it and waits. The caller frees *document, which is NULL if there is none. */
bool database_call(struct database *database, struct query *query, json_t **document);

/* Logs why the latest call failed, and says how to exit. */
enum exit_status database_failure(const struct database *database);

/* All of that, for a command with one query. Anything but EXIT_DONE has been logged. */
enum exit_status database_ask(const struct config *config, struct query *query, json_t **document);

/* NULL if the query returned no document. The caller frees it. */
json_t *rows_document(const struct rows *rows);

typedef struct database database_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(database_handle, database_free)
