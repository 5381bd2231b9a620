#include "store/settle.h"

#include "core/clock.h"
#include "settle_sql.h"
#include "store/request.h"

struct reading rows_reading(const struct rows *rows, int row)
{
    return (struct reading){ .goods_id = rows_text(rows, row, 0),
                             .stock = rows_integer(rows, row, 1, 0),
                             .on_sale = rows_integer(rows, row, 2, false),
                             .starts_at_ms = rows_integer(rows, row, 3, NO_TIME),
                             .ends_at_ms = rows_integer(rows, row, 4, NO_TIME) };
}

static enum store_outcome take_goods(const struct rows *rows, const struct store_request *request)
{
    struct batch *batch = request->subject;

    FOR_EACH_LOT (lot, batch)
        lot->exists = false;
    for (int row = 0; row < rows_count(rows); row++) {
        struct reading reading = rows_reading(rows, row);
        struct lot *lot = batch_lot(batch, reading.goods_id);

        reading.goods_id = lot->goods.reading.goods_id;
        lot->exists = true;
        lot->goods = (struct goods){ .reading = reading,
                                     .per_user_limit = rows_integer(rows, row, 5, 0),
                                     .price = batch_copy(batch, rows_text(rows, row, 6)),
                                     .pay_within_us = rows_integer(rows, row, 7, 0),
                                     .terms = rows_integer(rows, row, 8, 0) };
    }
    return STORE_DONE;
}

void store_read_goods(struct store *store, struct batch *batch, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.read_goods($1)");
    struct array *ids = query_add_array(query, OF_TEXT);

    FOR_EACH_LOT (lot, batch)
        array_add_text(ids, lot->goods.reading.goods_id);
    store_request(query, (struct store_request){ store, take_goods, batch, done, context });
}

/* In whole seconds, rounded down so that it promises no more time than there is. */
static const char *format_expiry(struct batch *batch, int64_t unix_us)
{
    return batch_own(batch, instant_format(unix_us / G_USEC_PER_SEC * 1000));
}

static enum store_outcome take_decisions(const struct rows *rows, const struct store_request *request)
{
    struct batch *batch = request->subject;

    for (int row = 0; row < rows_count(rows); row++) {
        struct decision *decision = batch_decision(batch, rows_text(rows, row, 0));
        struct intent *first_use = batch_own(batch, g_new0(struct intent, 1));

        g_strlcpy(first_use->id, decision->any_use->id, sizeof first_use->id);
        g_strlcpy(first_use->user_id, rows_text(rows, row, 1), sizeof first_use->user_id);
        g_strlcpy(first_use->goods_id, rows_text(rows, row, 2), sizeof first_use->goods_id);
        first_use->quantity = rows_integer(rows, row, 3, 0);
        decision->committed = true;
        decision->reply = (struct reply){
            .status = status_named(span_of(rows_text(rows, row, 4))),
            .intent = first_use,
            .order_id = rows_integer(rows, row, 5, 0),
            .price = rows_is_null(rows, row, 6) ? NULL : batch_copy(batch, rows_text(rows, row, 6)),
            .expires_at = rows_is_null(rows, row, 7) ? NULL : format_expiry(batch, rows_unix_us(rows, row, 7)),
        };
    }
    batch->repeat_count += rows_count(rows);
    return STORE_DONE;
}

void store_read_decisions(struct store *store, struct batch *batch, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.read_decisions($1)");
    struct array *ids = query_add_array(query, OF_TEXT);

    FOR_EACH_DECISION (decision, batch) {
        if (!decision->committed)
            array_add_text(ids, decision->any_use->id);
    }
    store_request(query, (struct store_request){ store, take_decisions, batch, done, context });
}

static enum store_outcome take_holdings(const struct rows *rows, const struct store_request *request)
{
    struct batch *batch = request->subject;

    g_hash_table_remove_all(batch->buyers);
    for (int row = 0; row < rows_count(rows); row++) {
        const struct lot *lot = batch_lot(batch, rows_text(rows, row, 1));

        if (lot) {
            batch_buyer(batch, batch_copy(batch, rows_text(rows, row, 0)), lot)->held = rows_integer(rows, row, 2, 0);
            batch->returning_buyer_count++;
        }
    }
    return STORE_DONE;
}

void store_read_holdings(struct store *store, struct batch *batch, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.read_holdings($1)");
    struct array *user_ids = query_add_array(query, OF_TEXT);

    FOR_EACH_ENTRY (entry, batch) {
        if (!entry->fault && entry->lot->goods.per_user_limit)
            array_add_text(user_ids, entry->intent.user_id);
    }
    store_request(query, (struct store_request){ store, take_holdings, batch, done, context });
}

static bool becomes_order(const struct entry *entry)
{
    return entry_awaits_commit(entry) && entry->decision->reply.status == STATUS_ACCEPTED;
}

static bool becomes_log_row(const struct decision *decision)
{
    return !decision->committed && decision->reply.intent;
}

/* The write's three lists refer to each other by position. */
static void number_rows(struct batch *batch)
{
    int log_rows = 0, orders = 0, lots = 0;

    FOR_EACH_DECISION (decision, batch) {
        if (becomes_log_row(decision))
            decision->position = ++log_rows;
    }
    FOR_EACH_ENTRY (entry, batch) {
        if (becomes_order(entry))
            entry->decision->order_offset = orders++;
    }
    FOR_EACH_LOT (lot, batch) {
        if (lot->taken)
            lot->position = ++lots;
    }
}

static void add_log_rows(struct query *query, const struct batch *batch)
{
    struct array *intent_ids = query_add_array(query, OF_TEXT);
    struct array *user_ids = query_add_array(query, OF_TEXT);
    struct array *goods_ids = query_add_array(query, OF_TEXT);
    struct array *quantities = query_add_array(query, OF_INTEGER);
    struct array *status_names = query_add_array(query, OF_TEXT);
    struct array *stamps = query_add_array(query, OF_TIMESTAMPTZ);
    struct array *order_offsets = query_add_array(query, OF_INTEGER);

    FOR_EACH_DECISION (decision, batch) {
        const struct intent *intent = decision->reply.intent;

        if (!becomes_log_row(decision))
            continue;
        array_add_text(intent_ids, intent->id);
        array_add_text(user_ids, intent->user_id);
        array_add_text(goods_ids, intent->goods_id);
        array_add_integer(quantities, (int32_t)intent->quantity);
        array_add_text(status_names, statuses[decision->reply.status].name);
        if (intent->queued_at_ms == NO_STAMP)
            array_add_null(stamps);
        else
            array_add_timestamptz(stamps, intent->queued_at_ms);
        if (decision->reply.status == STATUS_ACCEPTED)
            array_add_integer(order_offsets, decision->order_offset);
        else
            array_add_null(order_offsets);
    }
}

static void add_orders(struct query *query, const struct batch *batch)
{
    struct array *log_rows = query_add_array(query, OF_INTEGER);
    struct array *goods = query_add_array(query, OF_INTEGER);
    struct array *metas = query_add_array(query, OF_JSONB);

    FOR_EACH_ENTRY (entry, batch) {
        if (!becomes_order(entry))
            continue;
        array_add_integer(log_rows, entry->decision->position);
        array_add_integer(goods, entry->lot->position);
        if (entry->intent.meta.length)
            array_add_jsonb(metas, entry->intent.meta);
        else
            array_add_null(metas);
    }
}

static void add_goods(struct query *query, const struct batch *batch)
{
    struct array *ids = query_add_array(query, OF_TEXT);
    struct array *units = query_add_array(query, OF_BIGINT);
    struct array *terms = query_add_array(query, OF_BIGINT);
    struct array *prices = query_add_array(query, OF_TEXT);
    struct array *pay_within = query_add_array(query, OF_INTERVAL);

    FOR_EACH_LOT (lot, batch) {
        if (!lot->taken)
            continue;
        array_add_text(ids, lot->goods.reading.goods_id);
        array_add_bigint(units, lot->taken);
        array_add_bigint(terms, lot->goods.terms);
        array_add_text(prices, lot->goods.price);
        if (lot->goods.pay_within_us)
            array_add_interval(pay_within, lot->goods.pay_within_us);
        else
            array_add_null(pay_within);
    }
}

static void add_limited_buyers(struct query *query, const struct batch *batch)
{
    struct array *user_ids = query_add_array(query, OF_TEXT);
    struct array *goods_ids = query_add_array(query, OF_TEXT);

    FOR_EACH_ENTRY (entry, batch) {
        if (becomes_order(entry) && entry->lot->goods.per_user_limit) {
            array_add_text(user_ids, entry->intent.user_id);
            array_add_text(goods_ids, entry->intent.goods_id);
        }
    }
}

static enum store_outcome take_commit(const struct rows *rows, const struct store_request *request)
{
    struct batch *batch = request->subject;
    int64_t first_order_id = rows_integer(rows, 0, 0, 0), ordered_at_us = rows_unix_us(rows, 0, 1);

    FOR_EACH_LOT (lot, batch) {
        if (!lot->taken)
            continue;
        lot->goods.reading.stock = rows_bigint_element(rows, 0, 2, lot->position - 1);
        lot->expires_at =
            lot->goods.pay_within_us ? format_expiry(batch, ordered_at_us + lot->goods.pay_within_us) : NULL;
    }
    FOR_EACH_ENTRY (entry, batch) {
        if (becomes_order(entry)) {
            entry->decision->reply.order_id = first_order_id + entry->decision->order_offset;
            entry->decision->reply.price = entry->lot->goods.price;
            entry->decision->reply.expires_at = entry->lot->expires_at;
        }
        if (entry_awaits_commit(entry))
            entry->decision->committed = true;
    }
    return STORE_DONE;
}

void store_write(struct store *store, struct batch *batch, store_callback *done, void *context)
{
    struct query *query = query_new(settle_sql);

    number_rows(batch);
    add_log_rows(query, batch);
    add_orders(query, batch);
    add_goods(query, batch);
    add_limited_buyers(query, batch);
    store_request(query, (struct store_request){ store, take_commit, batch, done, context });
}
