#include "core/background.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/secret.h"
#include "store/connect.h"
#include "store/failure.h"
#include "store/request.h"
#include "store/schema.h"
#include "store/url.h"

#define TIMED_OUT "no reply in time"
#define RUN_MIGRATE "; run \"orderq-admin migrate\""
#define SERVER_MARGIN_MS 500

/* A call is one pipeline, and so one transaction, of these statements. No setting of theirs outlasts it, which a
 * pooler needs. A shorter statement_timeout of the shop's own stays. */
enum statement {
    STATEMENT_ISOLATION,
    STATEMENT_GUARD,
    STATEMENT_QUERY
};
#define SET_ISOLATION "SET transaction_isolation = 'read committed'"
#define SET_LIMITS                                                                                                     \
    "SELECT pg_backend_pid(), set_config('lock_timeout', '2s', true), set_config('statement_timeout', "                \
    "least($1::integer, "                                                                                              \
    "nullif(extract(epoch FROM current_setting('statement_timeout')::interval) * 1000, 0)::integer)::text, true)"

struct store {
    struct event_base *loop;
    const struct postgres_config *config;
    char *password;
    struct background *connecting;
    PGconn *connection;
    struct event *readable, *writable, *deadline;
    char *const *database_id;
    char failure[1024], failed_table[64], failed_constraint[64];
    bool is_password_refused, is_login_refused, is_full;
    bool is_direct;       /* and not through a pooler, which may give the next call another session */
    GHashTable *prepared; /* in that session: a set of SQL, by address */

    /* The call in progress. */
    struct query *query;
    enum statement statement;                   /* whose result comes next */
    const char *preparing[STATEMENT_QUERY + 1]; /* the SQL of each that is being prepared first, or NULL */
    enum store_outcome outcome;
    PGresult *result;
    rows_callback *done;
    void *context;
    struct store_request request;
};

struct attempt {
    char *url, *password;
    PGconn *connection;
    bool is_login_refused;
};

enum store_outcome store_fail(struct store *store, enum store_outcome outcome, const char *format, ...)
{
    va_list arguments;
    char *out = store->failure;

    va_start(arguments, format);
    g_vsnprintf(store->failure, sizeof store->failure, format, arguments);
    va_end(arguments);

    /* libpq's messages span lines. */
    for (const char *in = g_strstrip(g_strdelimit(store->failure, "\n\t", ' ')); *in; in++) {
        if (in[0] != ' ' || in[1] != ' ')
            *out++ = *in;
    }
    *out = '\0';
    return outcome;
}

static enum store_outcome take_error(struct store *store, const PGresult *error)
{
    const char *state = error_field(error, PG_DIAG_SQLSTATE);

    g_strlcpy(store->failed_table, error_field(error, PG_DIAG_TABLE_NAME), sizeof store->failed_table);
    g_strlcpy(store->failed_constraint, error_field(error, PG_DIAG_CONSTRAINT_NAME), sizeof store->failed_constraint);
    store->is_full = g_str_has_prefix(state, "53");
    if (store->statement == STATEMENT_GUARD && g_str_equal(state, "3F000"))
        return store_fail(store, STORE_NO_SCHEMA, "the database has no orderq schema" RUN_MIGRATE);
    if (store->statement == STATEMENT_GUARD && g_str_equal(state, "42883"))
        return store_fail(store, STORE_NO_SCHEMA, "the database's schema is older than this program's %d" RUN_MIGRATE,
                          store_schema_version());
    return store_fail(store, classify_error(error), "%s",
                      *state ? error_field(error, PG_DIAG_MESSAGE_PRIMARY) : PQresultErrorMessage(error));
}

/* The first error is the one that counts. It may come last: a commit can fail after the rows were sent. */
static void take_result(struct store *store, PGresult *result)
{
    if (PQresultStatus(result) == PGRES_FATAL_ERROR && store->outcome == STORE_DONE)
        store->outcome = take_error(store, result);

    if (store->statement <= STATEMENT_QUERY && store->preparing[store->statement]) {
        if (store->outcome == STORE_DONE)
            g_hash_table_add(store->prepared, (char *)store->preparing[store->statement]);
        store->preparing[store->statement] = NULL;
    } else if (store->statement++ == STATEMENT_QUERY) {
        store->result = g_steal_pointer(&result);
    } else if (PQntuples(result)) { /* the guard's. A pooler greets its clients with a pid of its own making. */
        store->is_direct = rows_integer((struct rows *)result, 0, 0, 0) == PQbackendPID(store->connection);
    }
    PQclear(result);
}

static void disconnect(struct store *store)
{
    g_clear_pointer(&store->connecting, background_abandon);
    g_clear_pointer(&store->readable, event_free);
    g_clear_pointer(&store->writable, event_free);
    g_clear_pointer(&store->connection, PQfinish);
    g_hash_table_remove_all(store->prepared);
    store->is_direct = false;
}

static void finish(struct store *store, enum store_outcome outcome)
{
    PGresult *result = g_steal_pointer(&store->result);

    event_del(store->deadline);
    if (outcome == STORE_UNREACHABLE)
        disconnect(store);
    if (store->query) {
        g_clear_pointer(&store->query, query_free);
        store->done(outcome, outcome == STORE_DONE ? (const struct rows *)result : NULL, store->context);
    }
    PQclear(result);
}

static void lose_connection(struct store *store)
{
    finish(store, store_fail(store, STORE_UNREACHABLE, "%s", PQerrorMessage(store->connection)));
}

static void on_deadline(evutil_socket_t unused, short what, void *store)
{
    finish(store, store_fail(store, STORE_UNREACHABLE, TIMED_OUT));
}

/* Also runs while idle, which is how a closed connection is noticed before a batch is claimed for it. */
static void on_socket(evutil_socket_t fd, short what, void *context)
{
    struct store *store = context;
    int unsent = what & EV_READ && !PQconsumeInput(store->connection) ? -1 : PQflush(store->connection);

    if (unsent < 0) {
        lose_connection(store);
        return;
    }
    if (unsent)
        event_add(store->writable, NULL);

    while (store->query && !PQisBusy(store->connection)) {
        PGresult *result = PQgetResult(store->connection); /* NULL between statements */
        bool is_last = result && PQresultStatus(result) == PGRES_PIPELINE_SYNC;

        if (result)
            take_result(store, result);
        if (is_last || store->outcome == STORE_UNREACHABLE) {
            finish(store, store->outcome);
            return;
        }
        if (PQstatus(store->connection) != CONNECTION_OK) {
            lose_connection(store);
            return;
        }
    }
}

static void send_statement(struct store *store, enum statement statement, struct query *query)
{
    const char *sql = store->is_direct ? query_frequent_sql(query) : NULL;
    g_autofree char *name = sql ? g_strdup_printf("orderq_%u", g_quark_from_static_string(sql)) : NULL;

    store->preparing[statement] = g_hash_table_contains(store->prepared, sql) ? NULL : sql;
    if (store->preparing[statement])
        PQsendPrepare(store->connection, name, sql, 0, NULL);
    query_send(query, store->connection, name);
}

static struct query *make_guard(const struct store *store)
{
    bool needs_schema = query_needs_schema(store->query);
    struct query *guard = query_new_frequent(needs_schema ? SET_LIMITS ", orderq.expect($2, $3)" : SET_LIMITS);

    query_add_integer(guard, query_deadline_ms(store->query) - SERVER_MARGIN_MS);
    if (needs_schema) {
        query_add_integer(guard, store_schema_version());
        query_add_text(guard, store->database_id ? *store->database_id : NULL);
    }
    return guard;
}

static void transmit(struct store *store)
{
    struct query *isolation = query_new_frequent(SET_ISOLATION), *guard = make_guard(store);

    event_base_update_cache_time(store->loop);
    timer_start(store->deadline, query_deadline_ms(store->query));
    store->statement = STATEMENT_ISOLATION;
    store->outcome = STORE_DONE;
    send_statement(store, STATEMENT_ISOLATION, isolation);
    send_statement(store, STATEMENT_GUARD, guard);
    send_statement(store, STATEMENT_QUERY, store->query);
    query_free(isolation);
    query_free(guard);
    PQpipelineSync(store->connection);
    if (PQflush(store->connection) != 0 || PQstatus(store->connection) != CONNECTION_OK)
        event_active(store->writable, EV_WRITE, 0); /* sends the rest, or reports the failure */
}

static void connect_blocking(void *job)
{
    struct attempt *attempt = job;

    attempt->connection = postgres_connect(attempt->url, attempt->password, &attempt->is_login_refused);
}

static void attempt_free(void *job)
{
    struct attempt *attempt = job;

    PQfinish(attempt->connection);
    g_free(attempt->url);
    g_free(attempt->password);
    g_free(attempt);
}

/* PostgreSQL reports success for a commit that no standby has, with only this warning. */
static void on_notice(void *context, const PGresult *notice)
{
    struct store *store = context;

    if (is_standby_given_up(notice))
        store->outcome = store_fail(store, STORE_UNREACHABLE, "%s", error_field(notice, PG_DIAG_MESSAGE_PRIMARY));
}

static void on_connected(void *job, void *context)
{
    struct attempt *attempt = job;
    struct store *store = context;

    store->connecting = NULL;
    store->connection = g_steal_pointer(&attempt->connection);
    store->is_login_refused = attempt->is_login_refused;
    store->is_password_refused = PQstatus(store->connection) != CONNECTION_OK && is_password_refused(store->connection);
    if (PQstatus(store->connection) != CONNECTION_OK) {
        lose_connection(store);
        return;
    }
    PQenterPipelineMode(store->connection);
    PQsetnonblocking(store->connection, true);
    PQsetNoticeReceiver(store->connection, on_notice, store);
    store->readable = event_new(store->loop, PQsocket(store->connection), EV_READ | EV_PERSIST, on_socket, store);
    store->writable = event_new(store->loop, PQsocket(store->connection), EV_WRITE, on_socket, store);
    event_add(store->readable, NULL);
    transmit(store);
}

void store_call(struct store *store, struct query *query, rows_callback *done, void *context)
{
    g_assert(!store->query);
    store->query = query;
    store->done = done;
    store->context = context;
    store->is_login_refused = store->is_full = false;
    if (store->connection) {
        transmit(store);
        return;
    }

    struct attempt attempt = { .url = g_strdup(store->config->url), .password = g_strdup(store->password) };
    store->connecting = background_start(store->loop, g_memdup2(&attempt, sizeof attempt), connect_blocking,
                                         attempt_free, on_connected, store);
    timer_start(store->deadline, 3 * STORE_DEADLINE_MS); /* room to pass over a few silent hosts */
}

static void on_requested(enum store_outcome outcome, const struct rows *rows, void *context)
{
    struct store_request request = ((struct store *)context)->request;

    if (rows && request.read)
        outcome = request.read(rows, &request);
    if (outcome == STORE_UNREACHABLE)
        disconnect(request.store);
    request.done(outcome, request.context);
}

void store_request(struct query *query, struct store_request request)
{
    request.store->request = request;
    store_call(request.store, query, on_requested, request.store);
}

void store_expect_database(struct store *store, char *const *database_id)
{
    store->database_id = database_id;
}

struct store *store_new(struct event_base *loop, const struct postgres_config *config)
{
    char *password;

    if (!postgres_url_check(config->url) || !secret_read(config->password_file, &password))
        return NULL;

    struct store *store = g_new0(struct store, 1);
    store->loop = loop;
    store->config = config;
    store->password = password;
    store->prepared = g_hash_table_new(NULL, NULL);
    store->deadline = evtimer_new(loop, on_deadline, store);
    return store;
}

void store_free(struct store *store)
{
    disconnect(store);
    g_clear_pointer(&store->query, query_free);
    PQclear(store->result);
    event_free(store->deadline);
    g_hash_table_unref(store->prepared);
    g_free(store->password);
    g_free(store);
}

const char *store_failure(const struct store *store)
{
    return store->failure;
}

bool store_is_connected(const struct store *store)
{
    return store->connection != NULL;
}

void store_drop_if_idle(struct store *store)
{
    if (!store->query)
        disconnect(store);
}

bool store_timed_out(const struct store *store)
{
    return g_str_equal(store->failure, TIMED_OUT);
}

bool store_is_password_refused(const struct store *store)
{
    return store->is_password_refused;
}

bool store_is_login_refused(const struct store *store)
{
    return store->is_login_refused;
}

bool store_is_full(const struct store *store)
{
    return store->is_full;
}

bool store_failed_on_constraint(const struct store *store)
{
    return *store->failed_constraint;
}

void store_add_failed_constraint(const struct store *store, struct query *query)
{
    query_add_text(query, store->failed_table);
    query_add_text(query, store->failed_constraint);
}

enum exit_status store_failure_status(const struct store *store, enum store_outcome outcome)
{
    bool may_pass =
        outcome == STORE_UNREACHABLE || outcome == STORE_LOCKED || outcome == STORE_STALE || outcome == STORE_TOO_SLOW;

    return outcome == STORE_DONE                     ? EXIT_DONE
           : may_pass && !store->is_password_refused ? EXIT_UNAVAILABLE
                                                     : EXIT_BAD_INPUT;
}
