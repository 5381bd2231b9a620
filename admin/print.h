/* print.h: a command's result on stdout, as JSON or for people. No text reaches a terminal with its control characters.
 *
 * A command calls print_json and then the others: those that do not suit --json print nothing. */
#pragma once

#include "core/text.h"

extern gboolean print_wants_json;

void print_json(const json_t *document);

/* An array too long to hold, an element at a time. */
void print_json_element(const json_t *element, int64_t index);
void print_json_end(int64_t count);

/* As print_json, with one more member whose value is JSON text, to be passed on unparsed. */
void print_json_with(const json_t *object, const char *key, const char *json);

void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A line for each object in `rows`, and a column for each of the space-separated keys that is not null throughout. */
void print_table(const json_t *rows, const char *keys);

/* A line for each member. */
void print_fields(json_t *object);

/* A JSON string of exactly these bytes if they are UTF-8, and otherwise of their printable form. */
json_t *json_of_bytes(struct span bytes);

/* A value as a table shows it. The caller frees it. */
char *value_text(const json_t *value);
