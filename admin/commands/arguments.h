/* arguments.h: values on the command line, spelled as in a goods file. */
#pragma once

#include "admin/commands/goods_values.h"

/* Puts in *text the form that PostgreSQL should be given. NULL is fine, and stays. Logs why and returns false if it is
 * not of that kind. */
bool argument_read(const char *name, const struct value_kind *kind, char **text);
