#include <libpq-fe.h>

#include "core/background.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/secret.h"
#include "store/request.h"
#include "store/url.h"

#define TIMED_OUT "no reply in time"

struct store {
    struct event_base *loop;
    const struct postgres_config *config;
    char *password;
    struct background *connecting;
    PGconn *connection;
    struct event *readable, *writable, *deadline;
    char failure[1024];

    /* The call in progress. */
    struct query *query;
    PGresult *result;
    rows_callback *done;
    void *context;
    struct store_request request;
};

struct attempt {
    char *url, *password;
    PGconn *connection;
};

/* The first match wins. */
static const struct {
    const char *sqlstate_prefix, *constraint;
    enum store_outcome outcome;
} outcomes[] = {
    { "23505", "one_decision_per_intent", STORE_ALREADY_DECIDED },
    { "23505", "orders_pkey", STORE_FAILED }, /* this and the next are faults of the order ids, not of the data */
    { "2200H", NULL, STORE_FAILED },
    { "OQ001", NULL, STORE_STALE },
    { "OQ002", NULL, STORE_OVER_LIMIT },
    { "40", NULL, STORE_STALE },
    { "55P03", NULL, STORE_LOCKED },
    { "57014", NULL, STORE_TOO_SLOW },
    { "22", NULL, STORE_REJECTED },
    { "54", NULL, STORE_REJECTED },
    { "23", NULL, STORE_REJECTED }, /* a constraint of the shop's own */
    { "P0", NULL, STORE_REJECTED }, /* or a trigger */
    { "3F000", NULL, STORE_NO_SCHEMA },
    { "08", NULL, STORE_UNREACHABLE },
    { "57P", NULL, STORE_UNREACHABLE },
    { "25", NULL, STORE_UNREACHABLE }, /* read-only: connect again, to find the writable host */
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

static enum store_outcome classify(struct store *store, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *constraint = PQresultErrorField(result, PG_DIAG_CONSTRAINT_NAME);
    enum store_outcome outcome = STORE_FAILED;

    if (PQresultStatus(result) == PGRES_TUPLES_OK || PQresultStatus(result) == PGRES_COMMAND_OK)
        return STORE_DONE;
    if (!state)
        return store_fail(store, STORE_UNREACHABLE, "%s", PQresultErrorMessage(result));
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        if (g_str_has_prefix(state, outcomes[i].sqlstate_prefix) &&
            (!outcomes[i].constraint || g_strcmp0(constraint, outcomes[i].constraint) == 0)) {
            outcome = outcomes[i].outcome;
            break;
        }
    }
    return store_fail(store, outcome, "%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
}

static void disconnect(struct store *store)
{
    g_clear_pointer(&store->connecting, background_abandon);
    g_clear_pointer(&store->readable, event_free);
    g_clear_pointer(&store->writable, event_free);
    g_clear_pointer(&store->connection, PQfinish);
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
        PGresult *result = PQgetResult(store->connection);
        if (!result) {
            finish(store, classify(store, store->result));
            return;
        }
        /* The last result is the one that counts: a commit can fail after the rows were sent. */
        PQclear(store->result);
        store->result = result;
    }
}

static void transmit(struct store *store)
{
    event_base_update_cache_time(store->loop);
    timer_start(store->deadline, query_deadline_ms(store->query));
    query_send(store->query, store->connection);
    if (PQflush(store->connection) != 0 || PQstatus(store->connection) != CONNECTION_OK)
        event_active(store->writable, EV_WRITE, 0); /* sends the rest, or reports the failure */
}

/* The blocking connect is the one that honours connect_timeout for each of several hosts. Later keywords win, so the
 * URL may override those before it. */
static void connect_blocking(void *job)
{
    struct attempt *attempt = job;
    const char *const settings[][2] = {
        { "connect_timeout", "2" },    { "target_session_attrs", "read-write" },
        { "keepalives_idle", "10" },   { "fallback_application_name", g_get_prgname() },
        { "dbname", attempt->url },    { "password", attempt->password },
        { "client_encoding", "UTF8" }, { NULL, NULL },
    };
    const char *keywords[G_N_ELEMENTS(settings)], *values[G_N_ELEMENTS(settings)];

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        keywords[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    attempt->connection = PQconnectdbParams(keywords, values, true);
}

static void attempt_free(void *job)
{
    struct attempt *attempt = job;

    PQfinish(attempt->connection);
    g_free(attempt->url);
    g_free(attempt->password);
    g_free(attempt);
}

static void ignore_notice(void *context, const char *message)
{
}

static void on_connected(void *job, void *context)
{
    struct attempt *attempt = job;
    struct store *store = context;

    store->connecting = NULL;
    store->connection = g_steal_pointer(&attempt->connection);
    if (PQstatus(store->connection) != CONNECTION_OK) {
        lose_connection(store);
        return;
    }
    PQsetnonblocking(store->connection, true);
    PQsetNoticeProcessor(store->connection, ignore_notice, NULL);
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
    if (store->connection) {
        transmit(store);
        return;
    }

    struct attempt attempt = { g_strdup(store->config->url), g_strdup(store->password), NULL };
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

struct store_request *store_pending_request(struct store *store)
{
    return &store->request;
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
    store->deadline = evtimer_new(loop, on_deadline, store);
    return store;
}

void store_free(struct store *store)
{
    disconnect(store);
    g_clear_pointer(&store->query, query_free);
    PQclear(store->result);
    event_free(store->deadline);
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
