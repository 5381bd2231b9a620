#include "store/facts.h"

#include "core/clock.h"
#include "read_changes_sql.h"
#include "store/request.h"

#define CHANGES_A_PAGE 1000

/* Of orderq.read_supplies, and then the others of read_changes.sql. */
enum supply_column {
    IS_GROUP,
    SUPPLY_ID,
    UNITS_LEFT,
    PER_USER_LIMIT,
    REVISION,
    RULES_DIGEST,
    SERVER_EPOCH,
    ON_SALE,
    STARTS_AT_MS,
    ENDS_AT_MS,
    PRICE,
    CURRENCY,
    PAY_WITHIN_US,
    GROUPS,
    STANDBY,
    STANDING_BY,
    DRAW_AT_MS,
    SEED_HASH,
    SEED,
    DRAW_QUEUE,
    IS_DRAW_OPEN,
    AHEAD,
    KEPT,
    MEMBERS,
    PAGE_EPOCH,
    AFTER_GOODS,
    AFTER_GROUP,
    BOOKMARK,
    GOODS_COUNT,
    GROUP_COUNT,
    READ_AT,
    IS_READ_ONLY,
    REMOVED_GOODS,
    REMOVED_GROUPS
};

/* Of orderq.read_decisions. */
enum decision_column {
    INTENT_ID,
    USER_ID,
    STATUS,
    IS_BASKET,
    GOODS_IDS,
    QUANTITIES,
    PRICES,
    REFUSED_GOODS,
    REFUSED_GROUP,
    STANDBY_POSITION,
    ERROR,
    ORDER_ID,
    TOTAL,
    ORDER_CURRENCY,
    EXPIRES_AT
};

static const char *copy_text(struct catalog *catalog, const struct rows *rows, int row, int column)
{
    return catalog_copy(catalog, rows_text_or_null(rows, row, column));
}

static const char *copy_element(struct catalog *catalog, struct elements *elements)
{
    struct span text = elements_next(elements);

    return text.bytes ? g_string_chunk_insert_len(catalog->strings, text.bytes, (gssize)text.length) : NULL;
}

static void join_group(struct offer *offer, struct supply *group)
{
    for (int i = 0; i < offer->group_count; i++) {
        if (offer->groups[i] == group)
            return;
    }
    if (offer->group_count < GOODS_MAX_GROUPS)
        offer->groups[offer->group_count++] = group;
}

static void take_supply(struct catalog *catalog, const struct rows *rows, int row)
{
    struct supply *supply = catalog_get(catalog, rows_integer(rows, row, IS_GROUP, 0), rows_text(rows, row, SUPPLY_ID));
    struct draw draw = { .at_ms = rows_integer(rows, row, DRAW_AT_MS, NO_TIME),
                         .seed_hash = copy_text(catalog, rows, row, SEED_HASH),
                         .seed = copy_text(catalog, rows, row, SEED),
                         .queue = copy_text(catalog, rows, row, DRAW_QUEUE),
                         .is_open = rows_integer(rows, row, IS_DRAW_OPEN, false) };

    catalog->epoch = rows_integer(rows, row, SERVER_EPOCH, 0);
    supply->exists = true;
    supply->units_left = rows_integer(rows, row, UNITS_LEFT, UNLIMITED);
    supply->per_user_limit = rows_integer(rows, row, PER_USER_LIMIT, 0);
    supply->revision = rows_integer(rows, row, REVISION, 0);
    supply->rules_digest = rows_integer(rows, row, RULES_DIGEST, 0);
    if (supply->is_group) {
        supply->offer.draw = draw;
        supply->ahead = rows_integer(rows, row, AHEAD, 0);
        supply->kept = rows_integer(rows, row, KEPT, 0);
        supply->members = copy_text(catalog, rows, row, MEMBERS);
        return;
    }
    supply->offer = (struct offer){ .on_sale = rows_integer(rows, row, ON_SALE, false),
                                    .starts_at_ms = rows_integer(rows, row, STARTS_AT_MS, NO_TIME),
                                    .ends_at_ms = rows_integer(rows, row, ENDS_AT_MS, NO_TIME),
                                    .price = copy_text(catalog, rows, row, PRICE),
                                    .currency = copy_text(catalog, rows, row, CURRENCY),
                                    .pay_within_us = rows_integer(rows, row, PAY_WITHIN_US, 0),
                                    .standby = rows_integer(rows, row, STANDBY, 0),
                                    .standing_by = rows_integer(rows, row, STANDING_BY, 0),
                                    .draw = draw };
    for (struct elements groups = rows_array(rows, row, GROUPS); groups.count > 0;)
        join_group(&supply->offer, catalog_get(catalog, true, copy_element(catalog, &groups)));
}

static enum store_outcome take_supplies(const struct rows *rows, const struct store_request *request)
{
    struct catalog *catalog = request->subject;

    catalog->read_ms = monotonic_ms();
    FOR_EACH_SUPPLY (supply, catalog)
        supply->exists = false;
    for (int row = 0; row < rows_count(rows); row++)
        take_supply(catalog, rows, row);
    return STORE_DONE;
}

void store_read_supplies(struct store *store, struct batch *batch, store_callback *done, void *context)
{
    struct query *query = query_new_frequent("SELECT * FROM orderq.read_supplies($1, '{}', $2, $3, $4, $5)");
    struct array *ids = query_add_array(query, OF_TEXT);
    struct array *ahead_goods = query_add_array(query, OF_TEXT), *ahead_units = query_add_array(query, OF_BIGINT);

    query_add_text(query, batch->source == SOURCE_QUEUE ? batch->queue_name : NULL);
    query_add_integer(query, batch->now_ms);
    FOR_EACH_SUPPLY (supply, &batch->catalog) {
        if (!supply->is_group)
            array_add_text(ids, supply->id);
    }
    FOR_EACH_SUPPLY (goods, &batch->demand_ahead) {
        array_add_text(ahead_goods, goods->id);
        array_add_bigint(ahead_units, goods->wanted);
    }
    store_request(query, (struct store_request){ store, take_supplies, &batch->catalog, done, context });
}

static enum store_outcome take_changes(const struct rows *rows, const struct store_request *request)
{
    struct changes *changes = request->subject;
    int64_t epoch = rows_integer(rows, 0, PAGE_EPOCH, 0);

    if (rows_integer(rows, 0, IS_READ_ONLY, false))
        return store_fail(request->store, STORE_UNREACHABLE, READ_ONLY);
    if (changes->bookmark && epoch != changes->page.epoch)
        return store_fail(request->store, STORE_STALE, "the server changed between two pages of goods");
    if (!changes->bookmark) {
        changes->bookmark = g_strdup(rows_text(rows, 0, BOOKMARK));
        changes->goods_count = rows_integer(rows, 0, GOODS_COUNT, 0);
        changes->group_count = rows_integer(rows, 0, GROUP_COUNT, 0);
        changes->read_at_us = rows_unix_us(rows, 0, READ_AT);
    }
    g_free(changes->after_goods);
    g_free(changes->after_group);
    changes->after_goods = g_strdup(rows_text_or_null(rows, 0, AFTER_GOODS));
    changes->after_group = g_strdup(rows_text_or_null(rows, 0, AFTER_GROUP));

    catalog_clear(&changes->page);
    catalog_init(&changes->page);
    changes->page.epoch = epoch;
    for (int is_group = false; is_group <= true; is_group++) {
        for (struct elements ids = rows_array(rows, 0, is_group ? REMOVED_GROUPS : REMOVED_GOODS); ids.count > 0;)
            catalog_get(&changes->page, is_group, copy_element(&changes->page, &ids))->is_removed = true;
    }
    for (int row = 0; row < rows_count(rows) && !rows_is_null(rows, row, SUPPLY_ID); row++)
        take_supply(&changes->page, rows, row);
    return STORE_DONE;
}

void store_read_changes(struct store *store, int64_t epoch, const char *bookmark, struct changes *changes,
                        store_callback *done, void *context)
{
    struct query *query = query_new(read_changes_sql);

    query_add_integer(query, epoch);
    query_add_text(query, bookmark);
    query_add_integer(query, CHANGES_A_PAGE);
    query_add_text(query, changes->after_goods);
    query_add_text(query, changes->after_group);
    store_request(query, (struct store_request){ store, take_changes, changes, done, context });
}

/* In whole seconds, rounded down so that it promises no more time than there is. */
const char *format_expiry(struct batch *batch, int64_t unix_us)
{
    return batch_own(batch, instant_format(unix_us / G_USEC_PER_SEC * 1000));
}

struct reply take_reply(struct batch *owner, const struct rows *rows, int row)
{
    struct catalog *text = &owner->catalog;
    struct elements goods_ids = rows_array(rows, row, GOODS_IDS), quantities = rows_array(rows, row, QUANTITIES);
    struct elements prices = rows_array(rows, row, PRICES);
    struct intent *intent = batch_own(owner, g_new(struct intent, 1));

    *intent = (struct intent){ .id = copy_text(text, rows, row, INTENT_ID),
                               .user_id = copy_text(text, rows, row, USER_ID),
                               .items = batch_own(owner, g_new0(struct item, goods_ids.count)),
                               .item_count = goods_ids.count,
                               .is_basket = rows_integer(rows, row, IS_BASKET, false),
                               .queued_at_ms = NO_STAMP };
    FOR_EACH_ITEM (item, intent) {
        item->goods_id = copy_element(text, &goods_ids);
        item->quantity = elements_next_integer(&quantities);
        item->price = copy_element(text, &prices);
    }
    return (struct reply){
        .status = status_named(span_of(rows_text(rows, row, STATUS))),
        .intent = intent,
        .order_id = rows_integer(rows, row, ORDER_ID, 0),
        .total = copy_text(text, rows, row, TOTAL),
        .currency = copy_text(text, rows, row, ORDER_CURRENCY),
        .expires_at =
            rows_is_null(rows, row, EXPIRES_AT) ? NULL : format_expiry(owner, rows_unix_us(rows, row, EXPIRES_AT)),
        .goods_id = copy_text(text, rows, row, REFUSED_GOODS),
        .group = copy_text(text, rows, row, REFUSED_GROUP),
        .position = rows_integer(rows, row, STANDBY_POSITION, 0),
        .error = copy_text(text, rows, row, ERROR),
    };
}

static enum store_outcome take_decisions(const struct rows *rows, const struct store_request *request)
{
    struct batch *batch = request->subject;

    for (int row = 0; row < rows_count(rows); row++) {
        struct decision *decision = batch_decision(batch, rows_text(rows, row, INTENT_ID));

        decision->is_committed = true;
        decision->reply = take_reply(batch, rows, row);
    }
    batch->repeat_count += rows_count(rows);
    return STORE_DONE;
}

void store_read_decisions(struct store *store, struct batch *batch, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.read_decisions($1, awaits_standby => true)");
    struct array *ids = query_add_array(query, OF_TEXT);

    FOR_EACH_DECISION (decision, batch) {
        if (!decision->is_committed)
            array_add_text(ids, decision->any_use->id);
    }
    store_request(query, (struct store_request){ store, take_decisions, batch, done, context });
}

static enum store_outcome take_found(const struct rows *rows, const struct store_request *request)
{
    const struct decision_search *search = request->subject;
    g_autoptr(batch_handle) owner = batch_new("", NULL, 0);

    for (int row = 0; row < rows_count(rows); row++) {
        struct reply reply = take_reply(owner, rows, row);
        search->on_found(&reply, search->context);
    }
    return STORE_DONE;
}

void store_find_decisions(struct store *store, struct decision_search *search, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.read_decisions($1, awaits_standby => $2)");
    struct array *ids = query_add_array(query, OF_TEXT);

    for (guint i = 0; i < search->intent_ids->len; i++)
        array_add_text(ids, search->intent_ids->pdata[i]);
    query_add_text(query, search->awaits_standby ? "true" : "false");
    store_request(query, (struct store_request){ store, take_found, search, done, context });
}

static enum store_outcome take_holdings(const struct rows *rows, const struct store_request *request)
{
    struct batch *batch = request->subject;

    g_hash_table_remove_all(batch->holdings);
    for (int row = 0; row < rows_count(rows); row++) {
        const struct supply *supply =
            catalog_find(&batch->catalog, rows_integer(rows, row, 1, false), rows_text(rows, row, 2));

        if (!supply)
            continue;
        struct holding *holding = batch_holding(batch, batch_copy(batch, rows_text(rows, row, 0)), supply);
        holding->held += rows_integer(rows, row, 3, 0);
        holding->has_entry |= rows_is_null(rows, row, 3);
        batch->returning_buyer_count++;
    }
    return STORE_DONE;
}

void store_read_holdings(struct store *store, struct batch *batch, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT user_id, is_group, id, units FROM orderq.read_holdings($1) UNION ALL "
                                    "SELECT user_id, false, goods_id, NULL FROM orderq.read_open_entries($2, $3)");
    struct array *limited_buyers = query_add_array(query, OF_TEXT);
    struct array *entrants = query_add_array(query, OF_TEXT), *their_goods = query_add_array(query, OF_TEXT);

    FOR_EACH_QUEUED (queued, batch) {
        if (!queued->fault && intent_is_limited(&queued->intent))
            array_add_text(limited_buyers, queued->intent.user_id);
        if (!queued->fault && batch->source == SOURCE_QUEUE && intent_may_enter(&queued->intent)) {
            array_add_text(entrants, queued->intent.user_id);
            array_add_text(their_goods, queued->intent.items->goods_id);
        }
    }
    store_request(query, (struct store_request){ store, take_holdings, batch, done, context });
}
