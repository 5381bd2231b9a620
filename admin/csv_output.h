/* csv_output.h: CSV on stdout, in which text never becomes a formula.
 *
 * Text that a spreadsheet would run, or that would be read back as something else, is guarded with an apostrophe. So
 * is what follows a semicolon, tab or line break within it, since some spreadsheets start a cell there. */
#pragma once

#include "core/text.h"

/* `keys` ends with NULL. */
void csv_print_header(const char *const *keys);

/* A cell for each key: a string, an integer or a boolean. It is empty if the member is null or absent. */
void csv_print_row(const json_t *object, const char *const *keys);

/* The caller frees it. */
char *csv_without_inner_guards(const char *cell);

/* Whether what that leaves is a guard, followed by the exact text. Any other apostrophe is the text's own. */
bool csv_is_guarded(const char *cell);

/* What an unguarded cell may mean besides its text: no value; or a long number that lost digits, as 1.23E+11. */
bool csv_is_null(const char *cell);
bool csv_is_rounded_number(const char *cell);
