#include "sale/batch.h"

#include <stdlib.h>

void *batch_own(struct batch *batch, void *allocation)
{
    g_ptr_array_add(batch->allocations, allocation);
    return allocation;
}

const char *batch_copy(struct batch *batch, const char *text)
{
    return catalog_copy(&batch->catalog, text);
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp((*(struct queued_intent *const *)a)->intent.id, (*(struct queued_intent *const *)b)->intent.id);
}

/* Sorting brings the uses of one id together, and is the order in which the log must be written anyway. */
static void share_decisions(struct batch *batch, struct queued_intent **valid, int count)
{
    struct decision *last = NULL;

    qsort(valid, count, sizeof *valid, compare_ids);
    for (int i = 0; i < count; i++) {
        if (!last || !g_str_equal(last->any_use->id, valid[i]->intent.id)) {
            last = &batch->decisions[batch->decision_count++];
            *last = (struct decision){ .any_use = &valid[i]->intent };
        }
        valid[i]->decision = last;
    }
}

static int compare_id_to_decision(const void *id, const void *decision)
{
    return strcmp(id, ((const struct decision *)decision)->any_use->id);
}

struct decision *batch_decision(const struct batch *batch, const char *id)
{
    return bsearch(id, batch->decisions, batch->decision_count, sizeof *batch->decisions, compare_id_to_decision);
}

void batch_apply_demand(struct batch *batch, bool is_all_told)
{
    batch->is_demand_unknown = !is_all_told;
    FOR_EACH_SUPPLY (supply, &batch->catalog) {
        const struct supply *asked = catalog_find(&batch->demand_ahead, supply->is_group, supply->id);

        supply->ahead = asked ? asked->wanted : 0;
    }
}

/* Meta matters, because PostgreSQL may reject one use of an id for it and accept another. */
static bool is_copy(const struct intent *a, const struct intent *b)
{
    return is_same_purchase(a, b) && span_compare(a->meta, b->meta) == 0;
}

void batch_mark_copies(struct batch *batch, const struct batch *older)
{
    FOR_EACH_QUEUED (queued, batch) {
        const struct decision *theirs = queued->fault ? NULL : batch_decision(older, queued->intent.id);

        if (theirs && is_copy(&queued->intent, theirs->any_use)) {
            queued->is_copy = true;
            batch->repeat_count++;
        }
    }
}

void batch_reject(struct batch *batch, struct queued_intent *rejected, const char *cause, bool same_purchases_too)
{
    rejected->rejection = batch_own(batch, g_strconcat("PostgreSQL rejected it: ", cause, NULL));
    rejected->rejected_status = rejected->decision->reply.status;
    if (!same_purchases_too)
        return;
    FOR_EACH_QUEUED (queued, batch) {
        if (!queued->fault && g_str_equal(queued->intent.user_id, rejected->intent.user_id) &&
            is_same_purchase(&queued->intent, &rejected->intent)) {
            queued->rejection = rejected->rejection;
            queued->rejected_status = rejected->decision->reply.status;
        }
    }
}

static guint hash_holding(const void *key)
{
    const struct holding *holding = key;

    return g_str_hash(holding->user_id) ^ g_direct_hash(holding->supply);
}

static gboolean is_same_holding(const void *a, const void *b)
{
    const struct holding *one = a, *other = b;

    return one->supply == other->supply && g_str_equal(one->user_id, other->user_id);
}

struct holding *batch_holding(struct batch *batch, const char *user_id, const struct supply *supply)
{
    struct holding wanted = { .user_id = user_id, .supply = supply };
    struct holding *holding = g_hash_table_lookup(batch->holdings, &wanted);

    if (!holding) {
        holding = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(batch->holdings, holding);
    }
    return holding;
}

static void commit_holding(void *key, void *same_holding, void *unused)
{
    struct holding *holding = key;

    holding->held += holding->taken;
    holding->has_entry |= holding->enters;
    holding->taken = 0;
    holding->enters = false;
}

void batch_commit_holdings(struct batch *batch)
{
    g_hash_table_foreach(batch->holdings, commit_holding, NULL);
}

bool intent_may_enter(const struct intent *intent)
{
    return intent->item_count == 1 && takes_entries(intent->items->goods);
}

bool intent_is_limited(const struct intent *intent)
{
    bool is_limited = false;

    FOR_EACH_ITEM (item, intent) {
        is_limited |= item->goods->per_user_limit > 0;
        for (int i = 0; i < item->goods->offer.group_count; i++)
            is_limited |= item->goods->offer.groups[i]->per_user_limit > 0;
    }
    return is_limited;
}

struct batch *batch_new(const char *name, const struct span *payloads, int count)
{
    struct batch *batch = g_new0(struct batch, 1);
    size_t room = MAX(count, 1);
    g_autofree struct queued_intent **valid = g_new(struct queued_intent *, room);
    int valid_count = 0;

    catalog_init(&batch->catalog);
    catalog_init(&batch->demand_ahead);
    batch->allocations = g_ptr_array_new_with_free_func(g_free);
    batch->holdings = g_hash_table_new_full(hash_holding, is_same_holding, g_free, NULL);
    batch->name = batch_copy(batch, name);
    batch->queued = batch_own(batch, g_new0(struct queued_intent, room));
    batch->decisions = batch_own(batch, g_new(struct decision, room));
    batch->queued_count = count;

    FOR_EACH_QUEUED (queued, batch) {
        queued->payload = *payloads++;
        char *fault = intent_parse(&queued->intent, queued->payload, INTENT_FROM_QUEUE);
        if (fault) {
            queued->fault = batch_own(batch, fault);
            continue;
        }
        FOR_EACH_ITEM (item, &queued->intent) {
            item->goods = catalog_get(&batch->catalog, false, item->goods_id);
            item->goods->wanted += item->quantity;
        }
        valid[valid_count++] = queued;
    }
    share_decisions(batch, valid, valid_count);
    return batch;
}

void batch_free(struct batch *batch)
{
    FOR_EACH_QUEUED (queued, batch)
        intent_clear(&queued->intent);
    g_hash_table_unref(batch->holdings);
    g_ptr_array_unref(batch->allocations);
    catalog_clear(&batch->demand_ahead);
    catalog_clear(&batch->catalog);
    g_free(batch);
}
