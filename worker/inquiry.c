#include "worker/inquiry.h"

#include "core/clock.h"
#include "queue/batches.h"
#include "sale/decide.h"
#include "store/facts.h"

#define PAGE_INTENTS 250
#define TRIALS_A_ROUND 200 /* after which the rejected intent is tried again, in case the cause has gone */
#define PAGES_BEHIND 4     /* in which to look for an outage, lest one buyer's flood be read through for every batch */
#define CONVICTION_MS 5000

static void try_next(struct inquiry *inquiry);

static bool is_outage(const struct inquiry *inquiry)
{
    return g_hash_table_size(inquiry->in_a_row) >= OUTAGE_BUYERS || inquiry->has_lapped;
}

/* A stalled draw or list lets nobody win its goods, so a loser or an entrant may be the only witness. */
static bool tries_everyone(const struct inquiry *inquiry)
{
    return inquiry->wants_order && is_outage(inquiry);
}

static void begin_lap(struct inquiry *inquiry)
{
    inquiry->own_offset = (int)(inquiry->rejected - inquiry->batch->queued);
    inquiry->later_offset = inquiry->entries.after_id = inquiry->pages_behind = 0;
}

static void note_rejected(struct inquiry *inquiry, const char *buyer)
{
    /* The sets stay as small as the batch, however long the queue. */
    if (!is_outage(inquiry) || inquiry->pages_behind == 0)
        g_hash_table_add(inquiry->failed, g_strdup(buyer));
    if (!is_outage(inquiry))
        g_hash_table_add(inquiry->in_a_row, g_strdup(buyer));
}

static void end_search(struct inquiry *inquiry)
{
    g_hash_table_remove_all(inquiry->failed);
    g_hash_table_remove_all(inquiry->in_a_row);
    g_clear_pointer(&inquiry->page, batch_free);
    inquiry->began_ms = 0;
}

static gboolean move_to(void *buyer, void *same_buyer, void *set)
{
    g_hash_table_add(set, buyer);
    return true;
}

/* They become dead letters only by failing again, since the cause may have gone a moment ago. */
static void convict(struct inquiry *inquiry)
{
    g_hash_table_foreach_steal(inquiry->failed, move_to, inquiry->convicted);
    end_search(inquiry);
    inquiry->done(FINDING_GO_ON, inquiry->context);
}

static bool has_failed(struct inquiry *inquiry, enum store_outcome outcome)
{
    inquiry->outcome = outcome;
    if (outcome != STORE_DONE)
        inquiry->done(FINDING_FAILED, inquiry->context);
    return outcome != STORE_DONE;
}

static void on_convicts_noted(const char *const *buyers, void *context)
{
    struct inquiry *inquiry = context;

    if (buyers)
        convict(inquiry);
    else
        inquiry->done(FINDING_WAIT, inquiry->context);
}

/* Nobody is left to try. */
static void conclude(struct inquiry *inquiry)
{
    if (is_outage(inquiry) || inquiry->needs_proof) {
        inquiry->has_lapped = true;
        begin_lap(inquiry);
        g_hash_table_remove_all(inquiry->failed);
        inquiry->done(FINDING_WAIT, inquiry->context);
        return;
    }
    g_autofree const char **buyers = (const char **)g_hash_table_get_keys_as_array(inquiry->failed, NULL);
    queue_note_suspects(inquiry->worker->queue, buyers, NULL, on_convicts_noted, inquiry);
}

static void on_page_read(enum store_outcome outcome, void *context)
{
    struct inquiry *inquiry = context;

    if (!has_failed(inquiry, outcome))
        try_next(inquiry);
}

static void open_page(struct inquiry *inquiry, struct batch *page)
{
    inquiry->page = page;
    inquiry->candidate = page->queued;
    inquiry->trials_left--;
    page->now_ms = inquiry->batch->now_ms;
    page->queue_name = inquiry->batch->queue_name;
    store_read_supplies(inquiry->store, page, on_page_read, inquiry);
}

static void on_entries_peeked(enum store_outcome outcome, void *context)
{
    struct inquiry *inquiry = context;

    if (has_failed(inquiry, outcome))
        return;
    if (inquiry->entries.page) {
        inquiry->pages_behind++;
        open_page(inquiry, g_steal_pointer(&inquiry->entries.page));
    } else {
        conclude(inquiry);
    }
}

static void on_peeked(struct batch *later, int64_t next_offset, void *context)
{
    struct inquiry *inquiry = context;

    if (later) {
        inquiry->later_offset = next_offset;
        inquiry->pages_behind++;
        open_page(inquiry, later);
    } else if (next_offset == QUEUE_UNCONFIRMED) {
        inquiry->done(FINDING_WAIT, inquiry->context);
    } else if (tries_everyone(inquiry)) {
        store_peek_entries(inquiry->store, &inquiry->entries, on_entries_peeked, inquiry);
    } else {
        conclude(inquiry);
    }
}

/* Only the oldest batch looks behind itself or convicts without proof, so that an outage makes no dead letter of a
 * younger one's few buyers. */
static void turn_page(struct inquiry *inquiry)
{
    struct batch *batch = inquiry->batch;
    struct span payloads[PAGE_INTENTS];
    int count = 0;

    g_clear_pointer(&inquiry->page, batch_free);
    while (count < PAGE_INTENTS && inquiry->own_offset < batch->queued_count) {
        const struct queued_intent *queued = &batch->queued[inquiry->own_offset++];

        if (!queued->fault && !g_hash_table_contains(inquiry->failed, queued->intent.user_id))
            payloads[count++] = queued->payload;
    }
    if (count) {
        struct batch *page = batch_new("", payloads, count);

        page->source = batch->source;
        open_page(inquiry, page);
    } else if (batch->older_count) {
        inquiry->done(FINDING_WAIT, inquiry->context);
    } else if (!is_outage(inquiry) && inquiry->pages_behind >= PAGES_BEHIND) {
        conclude(inquiry);
    } else {
        queue_peek(inquiry->worker->queue, batch, inquiry->later_offset, on_peeked, inquiry);
    }
}

static void on_tried(enum store_outcome outcome, void *context)
{
    struct inquiry *inquiry = context;

    if (has_failed(inquiry, outcome))
        return;
    if (inquiry->verdict == VERDICT_YES) {
        convict(inquiry);
        return;
    }
    if (inquiry->verdict == VERDICT_NO)
        note_rejected(inquiry, inquiry->candidate->intent.user_id);
    inquiry->candidate++;
    try_next(inquiry);
}

/* Takes from the page's reading what would keep the intent from winning. orderq.try_settle lends it the units. */
static void let_win(struct intent *intent)
{
    FOR_EACH_ITEM (item, intent) {
        struct supply *goods = item->goods;

        item->max_price = NULL;
        goods->units_left = UNLIMITED;
        goods->per_user_limit = goods->offer.group_count = 0;
        goods->offer.draw.is_open = false;
    }
}

static bool is_worth_trying(struct inquiry *inquiry, struct queued_intent *queued)
{
    if (queued->fault)
        return false;
    if (tries_everyone(inquiry))
        let_win(&queued->intent);
    return !g_hash_table_contains(inquiry->failed, queued->intent.user_id) && decide_alone(inquiry->page, queued) &&
           (!inquiry->wants_order || queued->decision->reply.status == STATUS_ACCEPTED);
}

static void try_next(struct inquiry *inquiry)
{
    struct batch *page = inquiry->page;

    if (is_outage(inquiry) && (inquiry->batch->older_count || inquiry->trials_left <= 0)) {
        bool hurries = !inquiry->batch->older_count && !inquiry->has_lapped;

        inquiry->done(hurries ? FINDING_GO_ON : FINDING_WAIT, inquiry->context);
        return;
    }
    for (; page && inquiry->candidate < page->queued + page->queued_count; inquiry->candidate++) {
        if (is_worth_trying(inquiry, inquiry->candidate)) {
            inquiry->trials_left--;
            store_try_write(inquiry->store, page, &inquiry->verdict, on_tried, inquiry);
            return;
        }
    }
    turn_page(inquiry);
}

static void on_orders_seen(enum store_outcome outcome, void *context)
{
    struct inquiry *inquiry = context;

    if (has_failed(inquiry, outcome))
        return;
    if (inquiry->verdict == VERDICT_YES)
        convict(inquiry);
    else
        try_next(inquiry);
}

static void on_suspects(const char *const *buyers, void *context)
{
    struct inquiry *inquiry = context;

    if (!buyers) {
        inquiry->done(FINDING_WAIT, inquiry->context);
        return;
    }
    if (g_strv_contains(buyers, inquiry->rejected->intent.user_id) && !is_outage(inquiry) && !inquiry->needs_proof) {
        convict(inquiry); /* already, in an earlier batch */
        return;
    }
    while (*buyers)
        g_hash_table_add(inquiry->in_a_row, g_strdup(*buyers++));
    store_has_ordered_since(inquiry->store, inquiry->began_ms, &inquiry->verdict, on_orders_seen, inquiry);
}

static void search(struct inquiry *inquiry)
{
    if (!inquiry->began_ms) {
        inquiry->began_ms = monotonic_ms() + 2; /* lest rounding count an order from just before */
        inquiry->wants_order = inquiry->rejected->decision->reply.status == STATUS_ACCEPTED;
        inquiry->has_lapped = false;
        begin_lap(inquiry);
    }
    inquiry->trials_left = TRIALS_A_ROUND;
    g_hash_table_add(inquiry->failed, g_strdup(inquiry->rejected->intent.user_id));
    note_rejected(inquiry, inquiry->rejected->intent.user_id);
    if (is_outage(inquiry) &&
        outage_report(&inquiry->worker->postgres_outage, "PostgreSQL rejects buyer after buyer: %s", inquiry->cause))
        log_hint("The queue waits in order, and goes on by itself once that is mended.");
    queue_note_suspects(inquiry->worker->queue, NULL, is_outage(inquiry) ? inquiry->cause : NULL, on_suspects, inquiry);
}

static void reject(struct inquiry *inquiry, bool same_purchases_too)
{
    if (inquiry->rejected->decision->reply.status == STATUS_WITHDRAWN) { /* an entry that may not even end */
        outage_report(&inquiry->worker->postgres_outage, "PostgreSQL will not let an entry end: %s", inquiry->cause);
        inquiry->done(FINDING_WAIT, inquiry->context);
        return;
    }
    if (inquiry->batch->source == SOURCE_STANDBY)
        inquiry->convicted_until_ms = monotonic_ms() + CONVICTION_MS;
    batch_reject(inquiry->batch, inquiry->rejected, inquiry->cause, same_purchases_too);
    inquiry->done(FINDING_GO_ON, inquiry->context);
}

static void on_constraint_read(enum store_outcome outcome, void *context)
{
    struct inquiry *inquiry = context;

    if (!has_failed(inquiry, outcome))
        reject(inquiry, inquiry->verdict == VERDICT_YES);
}

static bool has_more_of_buyer(const struct batch *batch, const struct queued_intent *first)
{
    for (const struct queued_intent *later = first + 1; later < batch->queued + batch->queued_count; later++) {
        if (g_str_equal(later->intent.user_id, first->intent.user_id))
            return true;
    }
    return false;
}

void inquiry_open(struct inquiry *inquiry, struct batch *batch, enum store_outcome outcome)
{
    struct queued_intent *rejected = batch->queued;

    while (!awaits_commit(rejected))
        rejected++;
    if (!inquiry->rejected && monotonic_ms() >= inquiry->convicted_until_ms)
        g_hash_table_remove_all(inquiry->convicted);
    if (rejected != inquiry->rejected)
        end_search(inquiry);
    inquiry->batch = batch;
    inquiry->rejected = rejected;
    g_free(inquiry->cause);
    inquiry->cause = g_strdup(store_failure(inquiry->store));

    inquiry->needs_proof = outcome == STORE_AT_A_LIMIT;
    if (outcome != STORE_REJECTED && !g_hash_table_contains(inquiry->convicted, rejected->intent.user_id))
        search(inquiry);
    else if (store_failed_on_constraint(inquiry->store) && has_more_of_buyer(batch, rejected))
        store_rejects_purchase(inquiry->store, &inquiry->verdict, on_constraint_read, inquiry);
    else
        reject(inquiry, false);
}

void inquiry_reset(struct inquiry *inquiry)
{
    end_search(inquiry);
    g_clear_pointer(&inquiry->cause, g_free);
    inquiry->rejected = NULL;
}

static GHashTable *set_of_buyers(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void inquiry_init(struct inquiry *inquiry, struct worker *worker, struct store *store, finding_callback *done,
                  void *context)
{
    *inquiry = (struct inquiry){ worker,
                                 store,
                                 done,
                                 context,
                                 .convicted = set_of_buyers(),
                                 .failed = set_of_buyers(),
                                 .in_a_row = set_of_buyers() };
}

void inquiry_clear(struct inquiry *inquiry)
{
    inquiry_reset(inquiry);
    g_hash_table_unref(inquiry->convicted);
    g_hash_table_unref(inquiry->failed);
    g_hash_table_unref(inquiry->in_a_row);
}
