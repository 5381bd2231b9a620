#include "store/upkeep.h"

#include "store/request.h"
#include "store/settle.h"

static enum store_outcome take_expired(const struct rows *rows, const struct store_request *request)
{
    *(int64_t *)request->subject = rows_integer(rows, 0, 0, 0);
    return STORE_DONE;
}

void store_expire(struct store *store, int64_t *expired, store_callback *done, void *context)
{
    store_request(query_new("SELECT orderq.expire(" G_STRINGIFY(EXPIRY_STEP) ")"),
                  (struct store_request){ store, take_expired, expired, done, context });
}

static enum store_outcome take_snapshot(const struct rows *rows, const struct store_request *request)
{
    struct gate_snapshot *snapshot = request->subject;

    g_string_chunk_clear(snapshot->strings);
    g_array_set_size(snapshot->readings, 0);
    snapshot->digest = g_string_chunk_insert(snapshot->strings, rows_text(rows, 0, 5));
    for (int row = 1; row < rows_count(rows); row++) {
        struct reading reading = rows_reading(rows, row);

        reading.goods_id = g_string_chunk_insert(snapshot->strings, reading.goods_id);
        g_array_append_val(snapshot->readings, reading);
    }
    return STORE_DONE;
}

void store_read_gate(struct store *store, const char *known_digest, struct gate_snapshot *snapshot,
                     store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.read_gate($1)");

    query_add_text(query, known_digest);
    store_request(query, (struct store_request){ store, take_snapshot, snapshot, done, context });
}
