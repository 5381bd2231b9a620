/* batch.h: intents taken together, from the queue or from a list of entries, and what is known about them so far.
 *
 * The queue fills a batch in, the store adds facts, `decide` decides, the store commits, and the queue publishes. */
#pragma once

#include "sale/pseudonym.h"
#include "sale/reply.h"
#include "sale/supply.h"

enum source {
    SOURCE_QUEUE,
    SOURCE_DRAW,    /* entries, in the order that they were drawn */
    SOURCE_STANDBY, /* entries that fit, in the order that they joined */
    SOURCE_ENDED,   /* entries that are still on standby when the sale ends */
};

/* Where a queue ended when a worker first saw a draw's time pass. What comes later is late, whatever its stamp. */
struct cutoff {
    int64_t draw_at_ms, place;
};

/* One buyer's share of one supply that has a limit or takes entries. */
struct holding {
    const char *user_id;
    const struct supply *supply;
    int64_t held, taken;    /* units in committed orders, and in decisions that are not yet committed */
    bool has_entry, enters; /* an open one that is committed, and one that is not yet */
};

/* The one decision that an id gets, however often the batch has it. */
struct decision {
    const struct intent *any_use; /* in this batch */
    struct reply reply;           /* reply.intent is the use of the id that was decided; NULL while there is none */
    bool is_committed;
    int order_offset; /* from the latest write's first order id */
};

struct queued_intent {
    struct span payload;
    struct intent intent;
    const char *fault; /* why it can never be decided; it then has no decision to speak of */
    bool is_copy;      /* of one in an older batch, which answers for both */
    struct decision *decision;

    /* PostgreSQL is known to reject it, should it get this status. */
    const char *rejection;
    enum status rejected_status;
};

struct batch {
    const char *name;
    const char *queue_name; /* of the worker that has it */
    enum source source;
    int64_t first_place; /* in the queue, which counts every entry that it has ever had */
    int cutoff_count;
    const struct cutoff *cutoffs;
    const char *lease; /* the token under which it is held */
    int64_t now_ms;    /* Redis's clock, at the latest fetch or turn */
    int older_count;   /* unacknowledged batches before it */
    int queued_count, decision_count;
    int repeat_count, returning_buyer_count; /* repeats met, and buyers found to hold units */
    struct queued_intent *queued;            /* in queue order */
    struct decision *decisions;              /* in id order */
    struct catalog catalog;                  /* its goods, and once they are read, their groups */
    struct catalog demand_ahead;             /* the goods that older batches want */
    bool is_demand_unknown;
    GHashTable *holdings; /* a set; see batch_holding */
    GPtrArray *allocations;
};

/* Parses `count` payloads, which must outlive the batch or be handed to batch_own. */
struct batch *batch_new(const char *name, const struct span *payloads, int count);
void batch_free(struct batch *batch);

/* These return memory that lasts as long as the batch. batch_own takes what g_free can free. */
void *batch_own(struct batch *batch, void *allocation);
const char *batch_copy(struct batch *batch, const char *text);

/* NULL if no intent has that id. */
struct decision *batch_decision(const struct batch *batch, const char *id);

/* Sets each goods' `ahead` from demand_ahead; the store sets each group's. Until all older batches have told their
 * demand, it is endless. */
void batch_apply_demand(struct batch *batch, bool is_all_told);

/* Marks the intents that an older batch has too. Writing them would wait for that batch's commit, and then fail. */
void batch_mark_copies(struct batch *batch, const struct batch *older);

/* Notes that PostgreSQL rejects the decision of `rejected`, and perhaps therefore that of every same purchase. */
void batch_reject(struct batch *batch, struct queued_intent *rejected, const char *cause, bool same_purchases_too);

/* Adds the holding if new. Borrows `user_id`. */
struct holding *batch_holding(struct batch *batch, const char *user_id, const struct supply *supply);

/* Counts what the decisions took as held, for the rest of a batch that is written in parts. A reading replaces it. */
void batch_commit_holdings(struct batch *batch);

/* When a sale window is judged. A stamp from the future counts as now. */
static inline int64_t batch_time_of(const struct batch *batch, const struct intent *intent)
{
    return intent->queued_at_ms == NO_STAMP ? batch->now_ms : MIN(intent->queued_at_ms, batch->now_ms);
}

/* Whether the intent could become an entry, by what its goods offers. */
bool intent_may_enter(const struct intent *intent);

/* Whether any goods of the intent, or any of their groups, limits a buyer. */
bool intent_is_limited(const struct intent *intent);

#define FOR_EACH_QUEUED(each, batch)                                                                                   \
    for (struct queued_intent *each = (batch)->queued; (each) < (batch)->queued + (batch)->queued_count; (each)++)
#define FOR_EACH_DECISION(each, batch)                                                                                 \
    for (struct decision *each = (batch)->decisions; (each) < (batch)->decisions + (batch)->decision_count; (each)++)

/* Whether this is the intent behind a decision that is made but not yet committed. */
static inline bool awaits_commit(const struct queued_intent *queued)
{
    return !queued->fault && !queued->decision->is_committed && queued->decision->reply.intent == &queued->intent;
}

/* Once the batch is settled: whether it becomes a dead letter, being invalid or in conflict with its id's first use.
 * The replay of an erased buyer's intent does not, or the letter would bring their id back. */
static inline bool is_dead_letter(const struct queued_intent *queued)
{
    return queued->fault || (!queued->is_copy && queued->decision->reply.intent != &queued->intent &&
                             !is_same_purchase(queued->decision->reply.intent, &queued->intent) &&
                             !is_pseudonym(queued->decision->reply.intent->user_id));
}

typedef struct batch batch_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(batch_handle, batch_free)
