#include "store/peek.h"

#include "store/request.h"

static enum store_outcome take_page(const struct rows *rows, const struct store_request *request)
{
    struct entry_peek *peek = request->subject;
    int count = rows_count(rows);

    if (count == 0)
        return STORE_DONE;
    g_autofree struct span *payloads = g_new(struct span, count);
    for (int row = 0; row < count; row++)
        payloads[row] = span_of(g_strdup(rows_text(rows, row, 1)));

    peek->after_id = rows_integer(rows, count - 1, 0, 0);
    peek->page = batch_new("", payloads, count);
    peek->page->source = SOURCE_DRAW;
    FOR_EACH_QUEUED (queued, peek->page)
        batch_own(peek->page, (char *)queued->payload.bytes);
    return STORE_DONE;
}

void store_peek_entries(struct store *store, struct entry_peek *peek, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.peek_entries($1)");

    query_add_integer(query, peek->after_id);
    store_request(query, (struct store_request){ store, take_page, peek, done, context });
}
