#include "store/settle.h"

#include "core/clock.h"
#include "settle_arguments_sql.h"
#include "store/facts.h"
#include "store/lists.h"
#include "store/request.h"

/* Each add_* function fills in one of the lists in migrations/functions/_lists.sql. */

static bool becomes_order(const struct queued_intent *queued)
{
    return awaits_commit(queued) && queued->decision->reply.status == STATUS_ACCEPTED;
}

/* The lists refer to orders and goods by position. */
static void number_rows(struct batch *batch)
{
    int orders = 0, goods = 0;

    FOR_EACH_QUEUED (queued, batch) {
        if (becomes_order(queued))
            queued->decision->order_offset = orders++;
    }
    FOR_EACH_SUPPLY (supply, &batch->catalog) {
        if (supply->taken && !supply->is_group)
            supply->position = ++goods;
    }
}

/* The goods that gives an order its deadline: the one with the least time to pay. */
static const struct supply *most_urgent_goods(const struct intent *intent)
{
    const struct supply *urgent = intent->items->goods;

    FOR_EACH_ITEM (item, intent) {
        int64_t pay_within_us = item->goods->offer.pay_within_us;

        if (pay_within_us && (!urgent->offer.pay_within_us || pay_within_us < urgent->offer.pay_within_us))
            urgent = item->goods;
    }
    return urgent;
}

static void add_quantity(struct array *quantities, const struct intent *intent)
{
    if (intent->is_basket)
        array_add_null(quantities);
    else
        array_add_integer(quantities, (int32_t)intent->items->quantity);
}

static void add_details(struct array *details, const struct reply *reply, GString *scratch)
{
    g_string_truncate(scratch, 0);
    if (reply->status != STATUS_ACCEPTED)
        reply_append_details(scratch, reply);
    if (scratch->len) {
        scratch->str[0] = '{';
        g_string_append_c(scratch, '}');
    }
    array_add_jsonb(details, (struct span){ scratch->str, scratch->len });
}

static void add_stamp(struct array *stamps, const struct batch *batch, const struct intent *intent)
{
    if (intent->queued_at_ms == NO_STAMP)
        array_add_null(stamps);
    else
        array_add_timestamptz(stamps, batch_time_of(batch, intent));
}

/* See migrations/008_log_steps.sql. */
static int log_step(const struct batch *batch, enum status status)
{
    return batch->source == SOURCE_QUEUE ? 0 : status_is_open(status) ? -1 : -2;
}

static void add_decisions(struct query *query, const struct batch *batch)
{
    struct array *intent_ids = query_add_array(query, OF_TEXT);
    struct array *user_ids = query_add_array(query, OF_TEXT);
    struct array *goods_ids = query_add_array(query, OF_TEXT);
    struct array *quantities = query_add_array(query, OF_INTEGER);
    struct array *status_names = query_add_array(query, OF_TEXT);
    struct array *stamps = query_add_array(query, OF_TIMESTAMPTZ);
    struct array *details = query_add_array(query, OF_JSONB);
    struct array *steps = query_add_array(query, OF_INTEGER);
    struct array *order_offsets = query_add_array(query, OF_INTEGER);
    g_autoptr(GString) scratch = g_string_new(NULL);

    FOR_EACH_DECISION (decision, batch) {
        const struct intent *intent = decision->reply.intent;

        if (decision->is_committed || !intent)
            continue;
        array_add_text(intent_ids, intent->id);
        array_add_text(user_ids, intent->user_id);
        array_add_text(goods_ids, intent->is_basket ? NULL : intent->items->goods_id);
        add_quantity(quantities, intent);
        array_add_text(status_names, statuses[decision->reply.status].name);
        add_stamp(stamps, batch, intent);
        add_details(details, &decision->reply, scratch);
        array_add_integer(steps, log_step(batch, decision->reply.status));
        if (decision->reply.status == STATUS_ACCEPTED)
            array_add_integer(order_offsets, decision->order_offset);
        else
            array_add_null(order_offsets);
    }
}

static void add_orders(struct query *query, const struct batch *batch)
{
    struct array *intent_ids = query_add_array(query, OF_TEXT);
    struct array *user_ids = query_add_array(query, OF_TEXT);
    struct array *goods = query_add_array(query, OF_INTEGER);
    struct array *quantities = query_add_array(query, OF_INTEGER);
    struct array *metas = query_add_array(query, OF_JSONB);

    FOR_EACH_QUEUED (queued, batch) {
        if (!becomes_order(queued))
            continue;
        array_add_text(intent_ids, queued->intent.id);
        array_add_text(user_ids, queued->intent.user_id);
        array_add_integer(goods, most_urgent_goods(&queued->intent)->position);
        add_quantity(quantities, &queued->intent);
        array_add_jsonb(metas, queued->intent.meta);
    }
}

static void add_items(struct query *query, const struct batch *batch)
{
    struct array *order_offsets = query_add_array(query, OF_INTEGER);
    struct array *goods = query_add_array(query, OF_INTEGER);
    struct array *quantities = query_add_array(query, OF_INTEGER);

    FOR_EACH_QUEUED (queued, batch) {
        if (!queued->intent.is_basket || !becomes_order(queued))
            continue;
        FOR_EACH_ITEM (item, &queued->intent) {
            array_add_integer(order_offsets, queued->decision->order_offset);
            array_add_integer(goods, item->goods->position);
            array_add_integer(quantities, (int32_t)item->quantity);
        }
    }
}

static void add_entries(struct query *query, const struct batch *batch)
{
    struct array *intent_ids = query_add_array(query, OF_TEXT);
    struct array *user_ids = query_add_array(query, OF_TEXT);
    struct array *goods_ids = query_add_array(query, OF_TEXT);
    struct array *positions = query_add_array(query, OF_INTEGER);
    struct array *quantities = query_add_array(query, OF_INTEGER);
    struct array *places = query_add_array(query, OF_BIGINT);
    struct array *stamps = query_add_array(query, OF_TIMESTAMPTZ);
    struct array *payloads = query_add_array(query, OF_TEXT);

    FOR_EACH_QUEUED (queued, batch) {
        const struct intent *intent = &queued->intent;

        if (!awaits_commit(queued) ||
            (batch->source == SOURCE_QUEUE && !status_is_open(queued->decision->reply.status)))
            continue;
        array_add_text(intent_ids, intent->id);
        array_add_text(user_ids, intent->user_id);
        array_add_text(goods_ids, intent->items->goods_id);
        if (queued->decision->reply.position)
            array_add_integer(positions, (int32_t)queued->decision->reply.position);
        else
            array_add_null(positions);
        if (batch->source == SOURCE_QUEUE) {
            array_add_integer(quantities, (int32_t)intent->items->quantity);
            array_add_bigint(places, batch->first_place + (queued - batch->queued));
            add_stamp(stamps, batch, intent);
            array_add_span(payloads, span_trim(queued->payload));
        }
    }
}

static void add_goods_claims(struct query *query, const struct batch *batch)
{
    struct array *ids = query_add_array(query, OF_TEXT);
    struct array *units = query_add_array(query, OF_BIGINT);
    struct array *ahead = query_add_array(query, OF_BIGINT);
    struct array *rules_digests = query_add_array(query, OF_BIGINT);
    struct array *prices = query_add_array(query, OF_TEXT);
    struct array *currencies = query_add_array(query, OF_TEXT);
    struct array *pay_within = query_add_array(query, OF_INTERVAL);

    FOR_EACH_SUPPLY (goods, &batch->catalog) {
        if (!goods->taken || goods->is_group)
            continue;
        array_add_text(ids, goods->id);
        array_add_bigint(units, goods->taken);
        array_add_bigint(ahead, goods->ahead);
        array_add_bigint(rules_digests, goods->rules_digest);
        array_add_text(prices, goods->offer.price);
        array_add_text(currencies, goods->offer.currency);
        if (goods->offer.pay_within_us)
            array_add_interval(pay_within, goods->offer.pay_within_us);
        else
            array_add_null(pay_within);
    }
}

static void add_group_claims(struct query *query, const struct batch *batch)
{
    struct array *ids = query_add_array(query, OF_TEXT);
    struct array *ahead = query_add_array(query, OF_BIGINT);
    struct array *revisions = query_add_array(query, OF_BIGINT);

    FOR_EACH_SUPPLY (group, &batch->catalog) {
        if (!group->taken || !group->is_group)
            continue;
        array_add_text(ids, group->id);
        array_add_bigint(ahead, group->ahead + (group->needed - group->taken));
        array_add_bigint(revisions, group->rules_digest);
    }
}

static void add_limited_buyers(struct query *query, const struct batch *batch)
{
    struct array *user_ids = query_add_array(query, OF_TEXT);

    FOR_EACH_QUEUED (queued, batch) {
        if (becomes_order(queued) && intent_is_limited(&queued->intent))
            array_add_text(user_ids, queued->intent.user_id);
    }
}

static struct query *describe_write(const char *function, struct batch *batch)
{
    g_autofree char *sql = g_strconcat("SELECT * FROM ", function, settle_arguments_sql, NULL);
    struct query *query = query_new_frequent(g_intern_string(sql));

    number_rows(batch);
    query_add_text(query, batch->queue_name);
    query_add_text(query, source_names[batch->source]);
    add_decisions(query, batch);
    add_orders(query, batch);
    add_items(query, batch);
    add_entries(query, batch);
    add_goods_claims(query, batch);
    add_group_claims(query, batch);
    add_limited_buyers(query, batch);
    return query;
}

/* Of orderq.settle. */
enum {
    FIRST_ORDER_ID,
    ORDERED_AT,
    BASKET_TOTALS,
    UNITS_LEFT,
    REVISIONS
};

static void take_units_left(struct catalog *catalog, const struct rows *rows)
{
    struct elements units_left = rows_array(rows, 0, UNITS_LEFT), revisions = rows_array(rows, 0, REVISIONS);

    for (int is_group = false; is_group <= true; is_group++) {
        FOR_EACH_SUPPLY (supply, catalog) {
            if (supply->taken && supply->is_group == is_group) {
                int64_t revision = elements_next_integer(&revisions);

                supply->units_left = elements_next_integer(&units_left);
                /* The write vouches for the rules and the units, but not for a list, which upkeep must tell of. */
                if (!supply->offer.standby)
                    supply->revision = revision;
            }
        }
    }
    FOR_EACH_SUPPLY (supply, catalog)
        supply->offer.standing_by += supply->joined;
}

static enum store_outcome take_commit(const struct rows *rows, const struct store_request *request)
{
    struct batch *batch = request->subject;
    struct elements totals = rows_array(rows, 0, BASKET_TOTALS);
    int64_t first_order_id = rows_integer(rows, 0, FIRST_ORDER_ID, 0),
            ordered_at_us = rows_unix_us(rows, 0, ORDERED_AT);
    int64_t last_pay_within_us = 0;
    const char *expires_at = NULL;

    take_units_left(&batch->catalog, rows);
    batch_commit_holdings(batch);
    FOR_EACH_QUEUED (queued, batch) {
        if (becomes_order(queued)) {
            struct reply *reply = &queued->decision->reply;
            int64_t pay_within_us = most_urgent_goods(&queued->intent)->offer.pay_within_us;

            if (pay_within_us != last_pay_within_us)
                expires_at = pay_within_us ? format_expiry(batch, ordered_at_us + pay_within_us) : NULL;
            last_pay_within_us = pay_within_us;
            reply->order_id = first_order_id + queued->decision->order_offset;
            reply->expires_at = expires_at;
            if (queued->intent.is_basket) {
                struct span total = elements_next(&totals);
                reply->total = g_string_chunk_insert_len(batch->catalog.strings, total.bytes, (gssize)total.length);
            }
        }
        if (awaits_commit(queued))
            queued->decision->is_committed = true;
    }
    return STORE_DONE;
}

void store_write(struct store *store, struct batch *batch, store_callback *done, void *context)
{
    store_request(describe_write("orderq.settle", batch),
                  (struct store_request){ store, take_commit, batch, done, context });
}

static enum store_outcome take_verdict(const struct rows *rows, const struct store_request *request)
{
    *(enum verdict *)request->subject = rows_integer(rows, 0, 0, VERDICT_UNKNOWN);
    return STORE_DONE;
}

void store_try_write(struct store *store, struct batch *batch, enum verdict *verdict, store_callback *done,
                     void *context)
{
    store_request(describe_write("orderq.try_settle", batch),
                  (struct store_request){ store, take_verdict, verdict, done, context });
}

void store_has_ordered_since(struct store *store, int64_t since_ms, enum verdict *verdict, store_callback *done,
                             void *context)
{
    struct query *query = query_new("SELECT orderq.has_ordered_within($1)");

    query_add_integer(query, monotonic_ms() - since_ms);
    store_request(query, (struct store_request){ store, take_verdict, verdict, done, context });
}

void store_rejects_purchase(struct store *store, enum verdict *verdict, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT orderq.checks_only_purchase($1, $2)");

    store_add_failed_constraint(store, query);
    store_request(query, (struct store_request){ store, take_verdict, verdict, done, context });
}
