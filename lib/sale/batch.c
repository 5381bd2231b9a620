#include "sale/batch.h"

#include <stdlib.h>

void *batch_own(struct batch *batch, void *allocation)
{
    g_ptr_array_add(batch->allocations, allocation);
    return allocation;
}

const char *batch_copy(struct batch *batch, const char *text)
{
    return g_string_chunk_insert_const(batch->strings, text);
}

struct lot *batch_lot(const struct batch *batch, const char *goods_id)
{
    return g_hash_table_lookup(batch->lots_by_id, goods_id);
}

static void join_lot(struct batch *batch, struct entry *entry)
{
    entry->lot = batch_lot(batch, entry->intent.goods_id);
    if (!entry->lot) {
        entry->lot = &batch->lots[batch->lot_count++];
        *entry->lot = (struct lot){ .goods.reading.goods_id = entry->intent.goods_id };
        g_hash_table_insert(batch->lots_by_id, entry->intent.goods_id, entry->lot);
    }
    entry->lot->wanted += entry->intent.quantity;
}

static int compare_entry_ids(const void *a, const void *b)
{
    return strcmp((*(struct entry *const *)a)->intent.id, (*(struct entry *const *)b)->intent.id);
}

/* Sorting brings the uses of one id together, and is the order in which the log must be written anyway. */
static void share_decisions(struct batch *batch, struct entry **valid, int count)
{
    struct decision *last = NULL;

    qsort(valid, count, sizeof *valid, compare_entry_ids);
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

/* Meta matters, because PostgreSQL may reject one use of an id for it and accept another. */
static bool is_copy(const struct intent *a, const struct intent *b)
{
    return intent_same_purchase(a, b) && a->meta.length == b->meta.length &&
           (a->meta.length == 0 || memcmp(a->meta.bytes, b->meta.bytes, a->meta.length) == 0);
}

void batch_mark_copies(struct batch *batch, const struct batch *older)
{
    FOR_EACH_ENTRY (entry, batch) {
        const struct decision *theirs = entry->fault ? NULL : batch_decision(older, entry->intent.id);

        if (theirs && is_copy(&entry->intent, theirs->any_use)) {
            entry->is_copy = true;
            batch->repeat_count++;
        }
    }
}

static guint hash_buyer(const void *key)
{
    const struct buyer *buyer = key;

    return g_str_hash(buyer->user_id) ^ g_direct_hash(buyer->lot);
}

static gboolean is_same_buyer(const void *a, const void *b)
{
    const struct buyer *one = a, *other = b;

    return one->lot == other->lot && g_str_equal(one->user_id, other->user_id);
}

struct buyer *batch_buyer(struct batch *batch, const char *user_id, const struct lot *lot)
{
    struct buyer wanted = { .user_id = user_id, .lot = lot };
    struct buyer *buyer = g_hash_table_lookup(batch->buyers, &wanted);

    if (!buyer) {
        buyer = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(batch->buyers, buyer);
    }
    return buyer;
}

struct batch *batch_new(const char *name, const struct span *payloads, int count)
{
    struct batch *batch = g_new0(struct batch, 1);
    size_t room = MAX(count, 1);
    g_autofree struct entry **valid = g_new(struct entry *, room);
    int valid_count = 0;

    batch->strings = g_string_chunk_new(1024);
    batch->allocations = g_ptr_array_new_with_free_func(g_free);
    batch->lots_by_id = g_hash_table_new(g_str_hash, g_str_equal);
    batch->buyers = g_hash_table_new_full(hash_buyer, is_same_buyer, g_free, NULL);
    batch->name = batch_copy(batch, name);
    batch->entries = batch_own(batch, g_new(struct entry, room));
    batch->decisions = batch_own(batch, g_new(struct decision, room));
    batch->lots = batch_own(batch, g_new(struct lot, room));
    batch->entry_count = count;

    FOR_EACH_ENTRY (entry, batch) {
        entry->payload = *payloads++;
        char *fault = intent_parse(&entry->intent, entry->payload, INTENT_FROM_QUEUE);
        entry->fault = fault ? batch_own(batch, fault) : NULL;
        entry->is_copy = false;
        if (!fault) {
            join_lot(batch, entry);
            valid[valid_count++] = entry;
        }
    }
    share_decisions(batch, valid, valid_count);
    return batch;
}

void batch_free(struct batch *batch)
{
    g_hash_table_unref(batch->buyers);
    g_hash_table_unref(batch->lots_by_id);
    g_ptr_array_unref(batch->allocations);
    g_string_chunk_free(batch->strings);
    g_free(batch);
}
