#include "store/schema.h"

#include "core/log.h"
#include "migrate_sql.h"
#include "store/request.h"
#include "worker_setup_sql.h"

#define MIGRATE_DEADLINE_MS (60 * 60 * 1000)

struct migration {
    int version;
    const char *sql;
};
#include "migrations.h"

int store_schema_version(void)
{
    return migrations[G_N_ELEMENTS(migrations) - 1].version;
}

static enum store_outcome take_identity(const struct rows *rows, const struct store_request *request)
{
    if (rows_integer(rows, 0, 1, false))
        return store_fail(request->store, STORE_UNREACHABLE, READ_ONLY);
    if (request->subject)
        *(char **)request->subject = g_strdup(rows_text(rows, 0, 0));
    return STORE_DONE;
}

void store_identify(struct store *store, char **database_id, store_callback *done, void *context)
{
    store_request(query_new("SELECT orderq.database_id(), current_setting('transaction_read_only')::boolean"),
                  (struct store_request){ store, take_identity, database_id, done, context });
}

void store_migrate(struct store *store, store_callback *done, void *context)
{
    g_autoptr(GString) sql = g_string_new("DO $migrate$ DECLARE migrations text[]; versions integer[];");

    g_string_append_printf(sql, "functions text := $embedded$%s$embedded$; BEGIN\n", functions);
    for (size_t i = 0; i < G_N_ELEMENTS(migrations); i++)
        g_string_append_printf(sql, "versions[%zu] := %d; migrations[%zu] := $embedded$%s$embedded$;\n", i + 1,
                               migrations[i].version, i + 1, migrations[i].sql);
    g_string_append_printf(sql, "%s; END $migrate$", migrate_sql);

    struct query *query = query_new(g_intern_string(sql->str));
    query_set_deadline(query, MIGRATE_DEADLINE_MS);
    query_allow_any_schema(query);
    store_request(query, (struct store_request){ store, NULL, NULL, done, context });
}

static enum store_outcome judge_worker_setup(const struct rows *rows, const struct store_request *request)
{
    const char *isolation = rows_text(rows, 0, 2);

    if (!rows_integer(rows, 0, 1, true))
        log_warning("PostgreSQL has fsync off, so a crash of its machine could lose accepted orders");
    if (!g_str_has_prefix(isolation, "read ")) {
        log_warning("default_transaction_isolation is %s. orderq sets its own, but during a sale your own calls of "
                    "orderq.pay and orderq.cancel, and updates of goods, may fail with SQLSTATE 40001",
                    isolation);
        log_hint("Repeat them when they do, or run them after BEGIN ISOLATION LEVEL READ COMMITTED.");
    }
    if (rows_is_null(rows, 0, 0))
        return STORE_DONE;
    return store_fail(request->store, STORE_FAILED, "permission denied for functions %s", rows_text(rows, 0, 0));
}

void store_check_worker_setup(struct store *store, store_callback *done, void *context)
{
    store_request(query_new(worker_setup_sql),
                  (struct store_request){ store, judge_worker_setup, NULL, done, context });
}
