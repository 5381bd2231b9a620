#include "admin/database.h"

#include "core/log.h"
#include "core/loop.h"

struct database *database_new(const struct config *config)
{
    g_autoptr(event_base) loop = loop_new();
    struct store *store = store_new(loop, &config->postgres);

    if (!store)
        return NULL;
    return g_memdup2(&(struct database){ .loop = g_steal_pointer(&loop), .store = store }, sizeof(struct database));
}

void database_free(struct database *database)
{
    store_free(database->store);
    event_base_free(database->loop);
    g_free(database);
}

void database_answer(enum store_outcome outcome, void *context)
{
    struct database *database = context;

    database->answered = true;
    database->outcome = outcome;
}

bool database_await(struct database *database)
{
    loop_run_until(database->loop, &database->answered);
    database->answered = false;
    return database->outcome == STORE_DONE;
}

json_t *rows_document(const struct rows *rows)
{
    return rows && rows_count(rows) > 0 ? json_loads(rows_text(rows, 0, 0), 0, NULL) : NULL;
}

static void on_rows(enum store_outcome outcome, const struct rows *rows, void *context)
{
    struct database *database = context;

    database->document = rows_document(rows);
    database_answer(outcome, database);
}

bool database_call(struct database *database, struct query *query, json_t **document)
{
    store_call(database->store, query, on_rows, database);
    bool succeeded = database_await(database);
    *document = g_steal_pointer(&database->document);
    return succeeded;
}

bool database_find_decisions(struct database *database, GHashTable *by_id,
                             void (*on_found)(const struct reply *logged, void *context), void *context)
{
    guint count;
    g_autofree void **ids = g_hash_table_get_keys_as_array(by_id, &count);
    struct decision_search search = { &(GPtrArray){ ids, count }, .on_found = on_found, .context = context };

    store_find_decisions(database->store, &search, database_answer, database);
    return database_await(database);
}

enum exit_status database_failure(const struct database *database)
{
    log_error("PostgreSQL: %s", store_failure(database->store));
    if (database->outcome == STORE_LOCKED)
        log_hint("Nothing was changed. Another transaction holds a lock; see pg_stat_activity, and try again.");
    return store_failure_status(database->store, database->outcome);
}

enum exit_status database_ask(const struct config *config, struct query *query, json_t **document)
{
    g_autoptr(database_handle) database = database_new(config);

    *document = NULL;
    if (!database) {
        query_free(query);
        return EXIT_BAD_INPUT;
    }
    return database_call(database, query, document) ? EXIT_DONE : database_failure(database);
}
