#include "admin/database.h"

#include "admin/commands.h"
#include "admin/print.h"
#include "core/log.h"
#include "core/loop.h"
#include "store/schema.h"

struct call {
    bool finished;
    enum store_outcome outcome;
    json_t *document;
};

json_t *rows_document(const struct rows *rows)
{
    return rows && rows_count(rows) > 0 ? json_loads(rows_text(rows, 0, 0), 0, NULL) : NULL;
}

static void on_rows(enum store_outcome outcome, const struct rows *rows, void *call)
{
    *(struct call *)call = (struct call){ true, outcome, rows_document(rows) };
}

static void on_outcome(enum store_outcome outcome, void *call)
{
    on_rows(outcome, NULL, call);
}

static bool await(struct event_base *loop, struct call *call)
{
    loop_run_until(loop, &call->finished);
    call->finished = false;
    return call->outcome == STORE_DONE;
}

static enum exit_status conclude(const struct store *store, enum store_outcome outcome)
{
    if (outcome == STORE_DONE)
        return EXIT_DONE;
    log_error("PostgreSQL: %s", store_failure(store));
    if (outcome == STORE_LOCKED)
        log_hint("Nothing was changed. Another transaction holds a row; see pg_stat_activity, and try again.");
    return outcome == STORE_UNREACHABLE || outcome == STORE_LOCKED || outcome == STORE_STALE ||
                   outcome == STORE_TOO_SLOW
               ? EXIT_UNAVAILABLE
               : EXIT_BAD_INPUT;
}

enum exit_status database_ask(const struct config *config, struct query *query, json_t **document)
{
    g_autoptr(event_base) loop = loop_new();
    g_autoptr(store_handle) store = store_new(loop, &config->postgres);
    struct call call = { 0 };

    if (store)
        store_check_schema(store, on_outcome, &call);
    if (store && await(loop, &call)) {
        store_call(store, query, on_rows, &call);
        await(loop, &call);
    } else {
        query_free(query);
    }
    *document = call.document;
    return store ? conclude(store, call.outcome) : EXIT_BAD_INPUT;
}

enum exit_status run_migrate(const struct config *config, char **arguments)
{
    g_autoptr(event_base) loop = loop_new();
    g_autoptr(store_handle) store = store_new(loop, &config->postgres);
    g_autoptr(json_t) report = json_pack("{s:i}", "version", store_schema_version());
    struct call call = { 0 };

    if (!store)
        return EXIT_BAD_INPUT;
    store_migrate(store, on_outcome, &call);
    if (!await(loop, &call))
        return conclude(store, call.outcome);
    store_check_schema(store, on_outcome, &call);
    if (!await(loop, &call))
        return conclude(store, call.outcome);

    print_json(report);
    print_line("The schema is up to date, at version %d.", store_schema_version());
    return EXIT_DONE;
}
