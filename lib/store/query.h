/* query.h: a statement with its parameters, and the rows that come back. Rows are in PostgreSQL's binary format, in
 * which text and json (but not jsonb) are themselves. */
#pragma once

#include "core/text.h"

struct query;
struct rows;

/* Borrows `sql`. The deadline starts as STORE_DEADLINE_MS. */
struct query *query_new(const char *sql);
void query_free(struct query *query);
void query_set_deadline(struct query *query, int deadline_ms);
void query_allow_any_schema(struct query *query);

/* A connection prepares such a one, unless it is to a pooler. `sql` must last for ever, and suit a generic plan. */
struct query *query_new_frequent(const char *sql);

/* The next parameter, in text form, of whatever type the statement gives it. NULL is NULL. */
void query_add_text(struct query *query, const char *text);
void query_add_integer(struct query *query, int64_t value);

/* The next parameter as a one-dimensional array, to be filled until the query is sent. */
enum element_type {
    OF_BIGINT = 20,
    OF_INTEGER = 23,
    OF_TEXT = 25,
    OF_TIMESTAMPTZ = 1184,
    OF_INTERVAL = 1186,
    OF_JSONB = 3802
};
struct array;
struct array *query_add_array(struct query *query, enum element_type type);
void array_add_null(struct array *array);
void array_add_text(struct array *array, const char *text); /* NULL is NULL */
void array_add_span(struct array *array, struct span text);
void array_add_integer(struct array *array, int32_t value);
void array_add_bigint(struct array *array, int64_t value);
void array_add_timestamptz(struct array *array, int64_t unix_ms);
void array_add_interval(struct array *array, int64_t microseconds);
void array_add_jsonb(struct array *array, struct span json); /* empty is NULL */

int rows_count(const struct rows *rows);
bool rows_is_null(const struct rows *rows, int row, int column);
const char *rows_text(const struct rows *rows, int row, int column); /* "" for NULL */
const char *rows_text_or_null(const struct rows *rows, int row, int column);

/* A boolean or an integer of any width. */
int64_t rows_integer(const struct rows *rows, int row, int column, int64_t if_null);
int64_t rows_unix_us(const struct rows *rows, int row, int column);

/* What is left to read of a one-dimensional array. NULL has no elements. */
struct elements {
    int count;
    const char *next;
};
struct elements rows_array(const struct rows *rows, int row, int column);
struct span elements_next(struct elements *elements); /* no bytes for NULL */
int64_t elements_next_integer(struct elements *elements);

/* For store.c. */
struct pg_conn;
void query_send(struct query *query, struct pg_conn *connection, const char *prepared_as); /* which may be NULL */
const char *query_frequent_sql(const struct query *query); /* NULL unless it is frequent */
int query_deadline_ms(const struct query *query);
bool query_needs_schema(const struct query *query);
