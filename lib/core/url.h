/* url.h: saying what is wrong with a URL that may hold a password. */
#pragma once

#include <stdbool.h>

/* `parameter` is name=value, as written. */
typedef bool parameter_test(const char *parameter);

/* The first parameter that is not known, as the rest of a sentence about the URL; or NULL. Its name is given only where
 * it cannot be a piece of a password that was not percent-encoded. The caller frees it. */
char *url_unknown_parameter(const char *url, parameter_test *is_known);
