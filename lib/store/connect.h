/* connect.h: how every connection to PostgreSQL is made. Private. */
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>

/* Blocks, and may run on any thread. `url` and `password` may be NULL. The caller checks and finishes it. */
PGconn *postgres_connect(const char *url, const char *password, bool *is_login_refused);
