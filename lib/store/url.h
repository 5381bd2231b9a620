/* url.h: checking postgres.url before libpq can quote it. Private. */
#pragma once

#include <stdbool.h>

/* `url` may be NULL. Logs the cause, but never a password, if it returns false. */
bool postgres_url_check(const char *url);
