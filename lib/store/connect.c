#include "store/connect.h"

#include <glib.h>

#include "store/failure.h"

/* The blocking connect is the one that honours connect_timeout for each of several hosts. Later keywords win, so the
 * URL may override those before it. */
PGconn *postgres_connect(const char *url, const char *password, bool *is_login_refused)
{
    const char *const settings[][2] = {
        { "connect_timeout", "2" },
        { "target_session_attrs", "read-write" },
        { "keepalives_idle", "10" },
        { "fallback_application_name", g_get_prgname() },
        { "dbname", url },
        { "password", password },
        { "client_encoding", "UTF8" },
        { NULL, NULL },
    };
    const char *keywords[G_N_ELEMENTS(settings)], *values[G_N_ELEMENTS(settings)];

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        keywords[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    PGconn *connection = PQconnectdbParams(keywords, values, true);

    /* Only a ping tells a server that turns us away from one that is starting or stopping. */
    *is_login_refused = PQstatus(connection) != CONNECTION_OK &&
                        (is_password_refused(connection) ||
                         (is_refused_by_server(connection) && PQpingParams(keywords, values, true) == PQPING_OK));
    return connection;
}
