/* secret.h: a secret is read only by what uses it, so that a program needs no right to the others. */
#pragma once

#include <stdbool.h>

/* Returns the file's one line in *value, which the caller frees, or NULL there if `path` is NULL. Logs the cause and
 * returns false on failure. */
bool secret_read(const char *path, char **value);
