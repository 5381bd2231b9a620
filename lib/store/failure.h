/* failure.h: what an error from PostgreSQL means for the caller. Private. */
#pragma once

#include <libpq-fe.h>

#include "store/store.h"

/* Empty if it has none. */
const char *error_field(const PGresult *error, int field);

enum store_outcome classify_error(const PGresult *error);

/* Whether a notice says that a commit has stopped waiting for its synchronous standby. */
bool is_standby_given_up(const PGresult *notice);

bool is_password_refused(PGconn *connection);

/* Whether a connection failed on an error that a server sent, rather than one of libpq's own. */
bool is_refused_by_server(const PGconn *connection);
