#include "store/lists.h"

#include "next_untold_sql.h"
#include "store/facts.h"
#include "store/request.h"

#define DRAW_DEADLINE_MS (5 * 60 * 1000) /* making one sorts all its entries */
#define PAYLOAD_COLUMN 1
#define UNTOLD_IDS_COLUMN 15

const char *const source_names[] = {
    [SOURCE_QUEUE] = "queue", [SOURCE_DRAW] = "draw", [SOURCE_STANDBY] = "standby", [SOURCE_ENDED] = "ended"
};

static enum store_outcome take_list_work(const struct rows *rows, const struct store_request *request)
{
    struct list_work *work = request->subject;
    struct elements times = rows_array(rows, 0, 3), are_ours = rows_array(rows, 0, 4);

    work->has_standby_work = rows_integer(rows, 0, 0, false);
    work->has_draw_work = rows_integer(rows, 0, 1, false);
    work->has_untold = rows_integer(rows, 0, 2, false);
    work->next_draw_in_ms = (int)rows_integer(rows, 0, 5, 0);
    for (; times.count > 0 && work->due_count < MAX_DUE_DRAWS; work->due_count++) {
        work->due[work->due_count].at_ms = elements_next_integer(&times);
        work->due[work->due_count].is_ours = elements_next_integer(&are_ours);
    }
    return STORE_DONE;
}

void store_find_list_work(struct store *store, const char *queue_name, int64_t history, struct list_work *work,
                          store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.find_list_work($1, $2)");

    query_add_text(query, queue_name);
    query_add_integer(query, history);
    *work = (struct list_work){ 0 };
    store_request(query, (struct store_request){ store, take_list_work, work, done, context });
}

static struct batch *batch_of_entries(const struct rows *rows)
{
    int count = rows_count(rows);
    g_autofree struct span *payloads = g_new(struct span, count);

    for (int row = 0; row < count; row++)
        payloads[row] = span_of(g_strdup(rows_text(rows, row, PAYLOAD_COLUMN)));

    struct batch *batch = batch_new("", payloads, count);
    FOR_EACH_QUEUED (queued, batch)
        batch_own(batch, (char *)queued->payload.bytes);
    return batch;
}

static enum store_outcome take_entries(const struct rows *rows, const struct store_request *request)
{
    struct entry_fetch *fetch = request->subject;

    if (rows_count(rows) == 0)
        return STORE_DONE;

    struct batch *batch = fetch->batch = batch_of_entries(rows);
    batch->queue_name = fetch->queue_name;
    batch->now_ms = rows_unix_us(rows, 0, 3) / 1000;
    while (batch->source < SOURCE_ENDED && !g_str_equal(source_names[batch->source], rows_text(rows, 0, 0)))
        batch->source++;
    FOR_EACH_QUEUED (queued, batch) {
        if (!queued->fault)
            queued->intent.items->goods->picked_at = rows_integer(rows, (int)(queued - batch->queued), 2, 0);
    }
    return STORE_DONE;
}

void store_fetch_entries(struct store *store, struct entry_fetch *fetch, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT *, now() FROM orderq.next_entries($1, $2, $3, $4)");

    query_add_text(query, fetch->queue_name);
    query_add_text(query, fetch->turn.is_ours ? "true" : "false");
    query_add_integer(query, fetch->turn.ready.draw_at_ms);
    query_add_integer(query, fetch->turn.ready.place);
    if (fetch->turn.is_ours)
        query_set_deadline(query, DRAW_DEADLINE_MS);
    fetch->batch = NULL;
    store_request(query, (struct store_request){ store, take_entries, fetch, done, context });
}

void store_follow_entries(struct store *store, struct batch *batch, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT orderq.follow_entries($1, $2, $3, $4)");

    query_add_text(query, batch->queue_name);
    struct array *intent_ids = query_add_array(query, OF_TEXT), *user_ids = query_add_array(query, OF_TEXT);
    struct array *goods_ids = query_add_array(query, OF_TEXT);
    FOR_EACH_DECISION (decision, batch) {
        if (is_open_entry(decision)) {
            array_add_text(intent_ids, decision->reply.intent->id);
            array_add_text(user_ids, decision->reply.intent->user_id);
            array_add_text(goods_ids, decision->reply.intent->items->goods_id);
        }
    }
    store_request(query, (struct store_request){ store, NULL, NULL, done, context });
}

static enum store_outcome take_page(const struct rows *rows, const struct store_request *request)
{
    struct entry_peek *peek = request->subject;

    if (rows_count(rows) > 0) {
        peek->after_id = rows_integer(rows, rows_count(rows) - 1, 0, 0);
        peek->page = batch_of_entries(rows);
        peek->page->source = SOURCE_DRAW;
    }
    return STORE_DONE;
}

void store_peek_entries(struct store *store, struct entry_peek *peek, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.peek_entries($1)");

    query_add_integer(query, peek->after_id);
    store_request(query, (struct store_request){ store, take_page, peek, done, context });
}

void untold_clear(struct untold *untold)
{
    g_clear_pointer(&untold->decided, batch_free);
    g_clear_pointer(&untold->ids, g_array_unref);
}

static enum store_outcome take_untold(const struct rows *rows, const struct store_request *request)
{
    struct untold *untold = request->subject;
    struct elements ids = rows_array(rows, 0, UNTOLD_IDS_COLUMN);

    if (ids.count == 0)
        return STORE_DONE;
    untold->ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    while (ids.count > 0)
        g_array_append_vals(untold->ids, &(int64_t){ elements_next_integer(&ids) }, 1);

    struct batch *batch = untold->decided = batch_new("", NULL, 0);
    batch->decisions = batch_own(batch, g_new(struct decision, rows_count(rows)));
    for (int row = 0; row < rows_count(rows) && !rows_is_null(rows, row, 0); row++)
        batch->decisions[batch->decision_count++] =
            (struct decision){ .reply = take_reply(batch, rows, row), .is_committed = true };
    return STORE_DONE;
}

void store_next_untold(struct store *store, const char *queue_name, int64_t history, int64_t told_until_us,
                       struct untold *untold, store_callback *done, void *context)
{
    struct query *query = query_new(next_untold_sql);

    query_add_text(query, queue_name);
    query_add_integer(query, history);
    query_add_integer(query, told_until_us);
    struct array *told = query_add_array(query, OF_BIGINT);
    for (guint i = 0; untold->ids && i < untold->ids->len; i++)
        array_add_bigint(told, g_array_index(untold->ids, int64_t, i));
    untold_clear(untold);
    store_request(query, (struct store_request){ store, take_untold, untold, done, context });
}
