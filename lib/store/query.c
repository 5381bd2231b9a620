#include "store/query.h"

#include <libpq-fe.h>

#include "store/store.h"

#define MAX_PARAMETERS 40
#define POSTGRES_EPOCH_US INT64_C(946684800000000) /* 2000-01-01 */
#define JSONB_VERSION 1

/* How an array starts on the wire, big-endian. Each element follows as a 32-bit length and its bytes. */
struct array_header {
    uint32_t dimensions, has_nulls, element_type, count, lower_bound;
};

struct array {
    GString *bytes; /* or, for a parameter in text form, that text */
    enum element_type type;
    uint32_t count;
};

struct query {
    const char *sql;
    int deadline_ms, count;
    bool allows_any_schema, is_frequent;
    struct array parameters[MAX_PARAMETERS];
};

struct query *query_new(const char *sql)
{
    struct query *query = g_new0(struct query, 1);

    query->sql = sql;
    query->deadline_ms = STORE_DEADLINE_MS;
    return query;
}

struct query *query_new_frequent(const char *sql)
{
    struct query *query = query_new(sql);

    query->is_frequent = true;
    return query;
}

const char *query_frequent_sql(const struct query *query)
{
    return query->is_frequent ? query->sql : NULL;
}

void query_free(struct query *query)
{
    for (int i = 0; i < query->count; i++) {
        if (query->parameters[i].bytes)
            g_string_free(query->parameters[i].bytes, TRUE);
    }
    g_free(query);
}

void query_set_deadline(struct query *query, int deadline_ms)
{
    query->deadline_ms = deadline_ms;
}

int query_deadline_ms(const struct query *query)
{
    return query->deadline_ms;
}

void query_allow_any_schema(struct query *query)
{
    query->allows_any_schema = true;
}

bool query_needs_schema(const struct query *query)
{
    return !query->allows_any_schema;
}

static struct array *add_parameter(struct query *query, struct array parameter)
{
    g_assert(query->count < MAX_PARAMETERS);
    query->parameters[query->count] = parameter;
    return &query->parameters[query->count++];
}

void query_add_text(struct query *query, const char *text)
{
    add_parameter(query, (struct array){ .bytes = text ? g_string_new(text) : NULL });
}

void query_add_integer(struct query *query, int64_t value)
{
    GString *digits = g_string_new(NULL);

    text_append_integer(digits, value);
    add_parameter(query, (struct array){ .bytes = digits });
}

struct array *query_add_array(struct query *query, enum element_type type)
{
    GString *bytes = g_string_set_size(g_string_new(NULL), sizeof(struct array_header));

    return add_parameter(query, (struct array){ .bytes = bytes, .type = type });
}

static void append_32(struct array *array, int32_t value)
{
    uint32_t big_endian = GUINT32_TO_BE(value);

    text_append_span(array->bytes, (struct span){ (const char *)&big_endian, sizeof big_endian });
}

static void append_64(struct array *array, int64_t value)
{
    uint64_t big_endian = GUINT64_TO_BE(value);

    text_append_span(array->bytes, (struct span){ (const char *)&big_endian, sizeof big_endian });
}

static void begin_element(struct array *array, int32_t length)
{
    append_32(array, length);
    array->count++;
}

void array_add_null(struct array *array)
{
    begin_element(array, -1);
}

void array_add_text(struct array *array, const char *text)
{
    if (text)
        array_add_span(array, span_of(text));
    else
        array_add_null(array);
}

void array_add_span(struct array *array, struct span bytes)
{
    begin_element(array, (int32_t)bytes.length);
    text_append_span(array->bytes, bytes);
}

void array_add_integer(struct array *array, int32_t value)
{
    begin_element(array, sizeof value);
    append_32(array, value);
}

void array_add_bigint(struct array *array, int64_t value)
{
    begin_element(array, sizeof value);
    append_64(array, value);
}

void array_add_timestamptz(struct array *array, int64_t unix_ms)
{
    array_add_bigint(array, unix_ms * 1000 - POSTGRES_EPOCH_US);
}

void array_add_interval(struct array *array, int64_t microseconds)
{
    begin_element(array, 2 * sizeof microseconds);
    append_64(array, microseconds);
    append_64(array, 0); /* days and months, whose length would depend on a time zone */
}

void array_add_jsonb(struct array *array, struct span json)
{
    if (!json.length) {
        array_add_null(array);
        return;
    }
    begin_element(array, (int32_t)json.length + 1);
    g_string_append_c(array->bytes, JSONB_VERSION);
    text_append_span(array->bytes, json);
}

void query_send(struct query *query, struct pg_conn *connection, const char *prepared_as)
{
    const char *values[MAX_PARAMETERS];
    int lengths[MAX_PARAMETERS], is_binary[MAX_PARAMETERS];

    for (int i = 0; i < query->count; i++) {
        const struct array *parameter = &query->parameters[i];
        struct array_header header = { GUINT32_TO_BE(1), 0, GUINT32_TO_BE(parameter->type),
                                       GUINT32_TO_BE(parameter->count), GUINT32_TO_BE(1) };

        is_binary[i] = parameter->type != 0;
        values[i] = parameter->bytes ? parameter->bytes->str : NULL;
        lengths[i] = parameter->bytes ? (int)parameter->bytes->len : 0;
        if (is_binary[i] && parameter->bytes)
            memcpy(parameter->bytes->str, &header, sizeof header);
    }
    if (prepared_as)
        PQsendQueryPrepared(connection, prepared_as, query->count, values, lengths, is_binary, true);
    else
        PQsendQueryParams(connection, query->sql, query->count, NULL, values, lengths, is_binary, true);
}

int rows_count(const struct rows *rows)
{
    return PQntuples((const PGresult *)rows);
}

bool rows_is_null(const struct rows *rows, int row, int column)
{
    return PQgetisnull((const PGresult *)rows, row, column);
}

const char *rows_text(const struct rows *rows, int row, int column)
{
    return PQgetvalue((const PGresult *)rows, row, column);
}

const char *rows_text_or_null(const struct rows *rows, int row, int column)
{
    return rows_is_null(rows, row, column) ? NULL : rows_text(rows, row, column);
}

static int64_t read_big_endian(const char *bytes, int length)
{
    uint64_t value = bytes[0] & 0x80 ? UINT64_MAX : 0;

    for (int i = 0; i < length; i++)
        value = value << 8 | (uint8_t)bytes[i];
    return (int64_t)value;
}

int64_t rows_integer(const struct rows *rows, int row, int column, int64_t if_null)
{
    if (rows_is_null(rows, row, column))
        return if_null;
    return read_big_endian(rows_text(rows, row, column), PQgetlength((const PGresult *)rows, row, column));
}

int64_t rows_unix_us(const struct rows *rows, int row, int column)
{
    return CLAMP(rows_integer(rows, row, column, 0), -POSTGRES_EPOCH_US, INT64_MAX / 2) + POSTGRES_EPOCH_US;
}

struct elements rows_array(const struct rows *rows, int row, int column)
{
    const char *bytes = rows_text(rows, row, column);

    /* An empty array has no dimension, and so a shorter header. */
    if ((size_t)PQgetlength((const PGresult *)rows, row, column) < sizeof(struct array_header))
        return (struct elements){ 0 };
    return (struct elements){ (int)read_big_endian(bytes + offsetof(struct array_header, count), sizeof(int32_t)),
                              bytes + sizeof(struct array_header) };
}

struct span elements_next(struct elements *elements)
{
    g_assert(elements->count > 0);
    int64_t length = read_big_endian(elements->next, sizeof(int32_t));
    const char *bytes = elements->next + sizeof(int32_t);

    elements->count--;
    elements->next = bytes + MAX(length, 0);
    return length < 0 ? (struct span){ 0 } : (struct span){ bytes, length };
}

int64_t elements_next_integer(struct elements *elements)
{
    struct span element = elements_next(elements);

    return element.bytes ? read_big_endian(element.bytes, (int)element.length) : 0;
}
