#include "store/scratch.h"

#include <libpq-fe.h>
#include <poll.h>

#include "core/clock.h"
#include "core/log.h"
#include "core/secret.h"
#include "store/connect.h"
#include "store/failure.h"
#include "store/url.h"

#define REPLY_WITHIN_MS 60000
#define APPEAR_WITHIN_MS 3000 /* on a standby, whose refusal would end libpq's list of hosts */
#define RETRY_MS 200

struct scratch_database {
    const char *name, *real_url;
    char *url, *password, *failure;
    bool is_password_refused; /* at the latest call */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGconn, PQfinish)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

static char *url_with_database(const char *url, const char *name)
{
    PQconninfoOption *options = PQconninfoParse(url ? url : "", NULL);
    GString *out = g_string_new(NULL);

    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (!option->val || g_str_equal(option->keyword, "dbname"))
            continue;
        g_autoptr(GString) value = g_string_new(option->val);
        g_string_replace(value, "\\", "\\\\", 0);
        g_string_replace(value, "'", "\\'", 0);
        g_string_append_printf(out, "%s='%s' ", option->keyword, value->str);
    }
    g_string_append_printf(out, "dbname=%s", name);
    PQconninfoFree(options);
    return g_string_free(out, FALSE);
}

struct scratch_database *scratch_database_new(const struct postgres_config *config, const char *name)
{
    struct scratch_database database = { .name = name, .real_url = config->url };

    if (!postgres_url_check(config->url) || !secret_read(config->password_file, &database.password))
        return NULL;
    database.url = url_with_database(config->url, name);
    return g_memdup2(&database, sizeof database);
}

void scratch_database_free(struct scratch_database *database)
{
    g_free(database->url);
    g_free(database->password);
    g_free(database->failure);
    g_free(database);
}

const char *scratch_database_url(const struct scratch_database *database)
{
    return database->url;
}

static PGresult *fail(struct scratch_database *database, const char *cause)
{
    g_free(database->failure);
    database->failure = g_strstrip(g_strdelimit(g_strdup(cause), "\n\t", ' '));
    return NULL;
}

static void ignore_notice(void *context, const char *message)
{
}

/* As PQexec on a new connection, but with a deadline. NULL on any failure. */
static PGresult *run(struct scratch_database *database, const char *url, const char *statement)
{
    bool is_login_refused;
    g_autoptr(PGconn) connection = postgres_connect(url, database->password, &is_login_refused);
    struct pollfd socket = { PQsocket(connection), POLLIN, 0 };

    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    database->is_password_refused = is_login_refused && is_password_refused(connection);
    if (PQstatus(connection) != CONNECTION_OK || !PQsendQuery(connection, statement))
        return fail(database, PQerrorMessage(connection));
    while (PQisBusy(connection)) {
        if (poll(&socket, 1, REPLY_WITHIN_MS) == 0)
            return fail(database, "no reply in time");
        if (!PQconsumeInput(connection))
            return fail(database, PQerrorMessage(connection));
    }

    g_autoptr(PGresult) result = PQgetResult(connection);
    if (PQresultStatus(result) != PGRES_TUPLES_OK && PQresultStatus(result) != PGRES_COMMAND_OK)
        return fail(database, PQresultErrorMessage(result));
    return g_steal_pointer(&result);
}

static enum exit_status report(const struct scratch_database *database)
{
    log_error("PostgreSQL: %s", database->failure);
    return database->is_password_refused ? EXIT_BAD_INPUT : EXIT_UNAVAILABLE;
}

enum exit_status scratch_database_try_rights(struct scratch_database *database)
{
    g_autoptr(PGresult) unfit = run(database, database->real_url,
                                    "SELECT quote_ident(rolname) FROM pg_roles "
                                    "WHERE rolname = current_user AND NOT rolcreatedb AND NOT rolsuper");

    if (!unfit)
        return report(database);
    if (PQntuples(unfit) == 0)
        return EXIT_DONE;
    log_error("the PostgreSQL role %s may not create a database", PQgetvalue(unfit, 0, 0));
    log_hint("As a superuser, run: ALTER ROLE %s CREATEDB;", PQgetvalue(unfit, 0, 0));
    return EXIT_BAD_INPUT;
}

/* A pooler may send every name to one database, and that is the real one. */
static enum exit_status verify_url(struct scratch_database *database)
{
    int64_t deadline_ms = monotonic_ms() + APPEAR_WITHIN_MS;
    g_autoptr(PGresult) reached = NULL;

    while (!(reached = run(database, database->url, "SELECT current_database()")) && monotonic_ms() < deadline_ms)
        g_usleep(RETRY_MS * 1000);
    if (reached && g_str_equal(PQgetvalue(reached, 0, 0), database->name))
        return EXIT_DONE;

    log_error("could not enter the new database %s: %s", database->name,
              reached ? "its name leads to another" : database->failure);
    log_hint("pg_hba.conf must let the role into any database. PgBouncer needs a line \"* = host=...\" with no dbname "
             "under [databases].");
    return EXIT_BAD_INPUT;
}

enum exit_status scratch_database_create(struct scratch_database *database)
{
    g_autoptr(PGresult) locale = run(database, database->real_url,
                                     "SELECT format('LC_COLLATE %L LC_CTYPE %L', datcollate, datctype) "
                                     "FROM pg_database WHERE datname = current_database()");
    if (!locale)
        return report(database);

    g_autofree char *create = g_strdup_printf("CREATE DATABASE %s TEMPLATE template0 ENCODING 'UTF8' %s",
                                              database->name, PQgetvalue(locale, 0, 0));
    g_autoptr(PGresult) created = run(database, database->real_url, create);
    return created ? verify_url(database) : report(database);
}

/* FORCE ends a pooler's connections, but is refused while autovacuum is at work, which the plain form ends. */
const char *scratch_database_drop(struct scratch_database *database)
{
    g_autofree char *plain = g_strconcat("DROP DATABASE IF EXISTS ", database->name, NULL);
    g_autofree char *forced = g_strconcat(plain, " WITH (FORCE)", NULL);
    g_autoptr(PGresult) dropped = run(database, database->real_url, forced);

    if (!dropped)
        dropped = run(database, database->real_url, plain);
    return dropped ? NULL : database->failure;
}
