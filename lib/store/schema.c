#include "store/schema.h"

#include "core/log.h"
#include "migrate_sql.h"
#include "migrations.h"
#include "store/request.h"
#include "worker_setup_sql.h"

#define MIGRATE_DEADLINE_MS (60 * 60 * 1000)
#define RUN_MIGRATE "; run \"orderq-admin migrate\""

int store_schema_version(void)
{
    return G_N_ELEMENTS(migrations);
}

static enum store_outcome compare_versions(const struct rows *rows, const struct store_request *request)
{
    int found = (int)rows_integer(rows, 0, 0, 0), wanted = store_schema_version();

    if (found < wanted)
        return store_fail(request->store, STORE_NO_SCHEMA,
                          "the database has schema version %d, and this program needs %d" RUN_MIGRATE, found, wanted);
    if (found > wanted)
        return store_fail(request->store, STORE_NO_SCHEMA,
                          "the database has schema version %d, newer than this program's %d; upgrade orderq", found,
                          wanted);
    if (rows_integer(rows, 0, 1, false))
        return store_fail(request->store, STORE_UNREACHABLE, "the database is read-only");
    return STORE_DONE;
}

static void on_presence(enum store_outcome outcome, const struct rows *rows, void *context)
{
    const struct store_request *request = store_pending_request(context);

    if (outcome == STORE_DONE && rows_count(rows) == 0)
        outcome = store_fail(request->store, STORE_NO_SCHEMA, "the database has no orderq schema" RUN_MIGRATE);
    if (outcome == STORE_DONE)
        store_request(query_new("SELECT orderq.schema_version(), current_setting('transaction_read_only')::boolean"),
                      *request);
    else
        request->done(outcome, request->context);
}

void store_check_schema(struct store *store, store_callback *done, void *context)
{
    *store_pending_request(store) = (struct store_request){ store, compare_versions, NULL, done, context };
    store_call(store,
               query_new("SELECT FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace "
                         "WHERE nspname = 'orderq' AND proname = 'schema_version'"),
               on_presence, store);
}

void store_migrate(struct store *store, store_callback *done, void *context)
{
    g_autoptr(GString) sql = g_string_new("DO $migrate$ DECLARE migrations text[] := ARRAY[");

    for (int i = 0; i < store_schema_version(); i++)
        g_string_append_printf(sql, "%s$migration$%s$migration$", i ? ", " : "", migrations[i]);
    g_string_append_printf(sql, "];\n%s$migrate$", migrate_sql);

    struct query *query = query_new(g_intern_string(sql->str));
    query_set_deadline(query, MIGRATE_DEADLINE_MS);
    store_request(query, (struct store_request){ store, NULL, NULL, done, context });
}

static enum store_outcome judge_worker_setup(const struct rows *rows, const struct store_request *request)
{
    if (!rows_integer(rows, 0, 1, true))
        log_warning("PostgreSQL has fsync off, so a crash of its machine could lose accepted orders");
    if (rows_is_null(rows, 0, 0))
        return STORE_DONE;
    return store_fail(request->store, STORE_FAILED, "permission denied for functions %s", rows_text(rows, 0, 0));
}

void store_check_worker_setup(struct store *store, store_callback *done, void *context)
{
    store_request(query_new(worker_setup_sql),
                  (struct store_request){ store, judge_worker_setup, NULL, done, context });
}
