/* batch.h: entries taken from the queue together, and what is known about them so far.
 *
 * The queue fills a batch in, the store adds facts, the worker decides, the store commits, the queue publishes. */
#pragma once

#include "sale/goods.h"
#include "sale/reply.h"

/* The batch's interest in one goods. */
struct lot {
    struct goods goods; /* only its id is set unless `exists` */
    bool exists;
    int64_t wanted; /* units asked for by this batch */
    int64_t ahead;  /* units asked for by older batches */
    int64_t taken;  /* units in decisions that are not yet committed */

    /* The store's notes on the latest write. */
    int position;
    const char *expires_at;
};

/* One user's share of one goods that has a limit. */
struct buyer {
    const char *user_id;
    const struct lot *lot;
    int64_t held, taken; /* units in committed orders, and in decisions that are not yet committed */
};

/* The one decision that an id gets, however many entries carry it. */
struct decision {
    const struct intent *any_use; /* among this batch's entries */
    struct reply reply;           /* reply.intent is the use of the id that was decided; NULL while there is none */
    bool committed;
    int position, order_offset; /* the store's notes on the latest write */
};

struct entry {
    struct span payload;
    const char *fault; /* why it can never be decided; nothing below is then meaningful but intent.id */
    bool is_copy;      /* of an entry in an older batch, which answers for both */
    struct lot *lot;
    struct decision *decision;
    struct intent intent;
};

struct batch {
    const char *name;
    int64_t now_ms; /* Redis's clock, at the latest claim or turn */
    int entry_count, decision_count, lot_count;
    int repeat_count, returning_buyer_count; /* repeats met, and buyers found to hold units */
    struct entry *entries;                   /* in queue order */
    struct decision *decisions;              /* in id order */
    struct lot *lots;                        /* in order of first use */
    GHashTable *lots_by_id;
    GHashTable *buyers; /* a set; see batch_buyer */
    GStringChunk *strings;
    GPtrArray *allocations;
};

/* Parses `count` payloads, which must outlive the batch or be handed to batch_own. */
struct batch *batch_new(const char *name, const struct span *payloads, int count);
void batch_free(struct batch *batch);

/* These return memory that lasts as long as the batch. batch_own takes what g_free can free. */
void *batch_own(struct batch *batch, void *allocation);
const char *batch_copy(struct batch *batch, const char *text);

/* NULL if no entry has that id or goods. */
struct decision *batch_decision(const struct batch *batch, const char *id);
struct lot *batch_lot(const struct batch *batch, const char *goods_id);

/* Marks the entries that an older batch has too. Writing them would wait for that batch's commit, and then fail. */
void batch_mark_copies(struct batch *batch, const struct batch *older);

/* Adds the buyer if new. Borrows `user_id`. */
struct buyer *batch_buyer(struct batch *batch, const char *user_id, const struct lot *lot);

#define FOR_EACH_ENTRY(each, batch)                                                                                    \
    for (struct entry *each = (batch)->entries; (each) < (batch)->entries + (batch)->entry_count; (each)++)
#define FOR_EACH_DECISION(each, batch)                                                                                 \
    for (struct decision *each = (batch)->decisions; (each) < (batch)->decisions + (batch)->decision_count; (each)++)
#define FOR_EACH_LOT(each, batch)                                                                                      \
    for (struct lot *each = (batch)->lots; (each) < (batch)->lots + (batch)->lot_count; (each)++)

/* Whether this entry is the one behind a decision that is made but not yet committed. */
static inline bool entry_awaits_commit(const struct entry *entry)
{
    return !entry->fault && !entry->decision->committed && entry->decision->reply.intent == &entry->intent;
}

/* Once the batch is settled: whether this entry becomes a dead letter, being invalid or in conflict with its id's
 * first use. */
static inline bool entry_is_dead(const struct entry *entry)
{
    return entry->fault || (!entry->is_copy && entry->decision->reply.intent != &entry->intent &&
                            !intent_same_purchase(entry->decision->reply.intent, &entry->intent));
}
