/* inquiry.h: PostgreSQL has rejected the write of one decision. Is that intent at fault, or would it reject anybody?
 *
 * An error that may be either is held against a buyer only if another's order goes through after it, or while fewer
 * than OUTAGE_BUYERS have been rejected in a row. Otherwise it is an outage, and the batch keeps its place. To find
 * such an order, the inquiry tries the intents behind, one at a time, in writes that it rolls back. In an
 * outage it goes on to the open entries, and tries each buyer as if they had won. */
#pragma once

#include "sale/batch.h"
#include "store/lists.h"
#include "store/settle.h"
#include "worker/worker.h"

#define OUTAGE_BUYERS 20

enum finding {
    FINDING_GO_ON, /* decide again: the intent is now a dead letter, or will be if it fails once more */
    FINDING_WAIT,  /* try it again later */
    FINDING_FAILED /* a server did not answer; see `outcome` */
};
typedef void finding_callback(enum finding finding, void *context);

struct inquiry {
    struct worker *worker;
    struct store *store;
    finding_callback *done;
    void *context;
    enum store_outcome outcome;

    /* Private. */
    struct batch *batch;
    struct queued_intent *rejected;
    char *cause;
    enum verdict verdict;
    GHashTable *convicted;      /* buyers whose next such rejection is their own fault */
    int64_t convicted_until_ms; /* for later batches too, since a standby list is picked afresh after each write */
    GHashTable *failed;         /* buyers who have been rejected in this search */
    GHashTable *in_a_row;       /* the same, and those before them since the last order */
    int64_t began_ms;           /* this search; or 0 */
    bool wants_order;           /* to have succeeded, since a refusal would show nothing */
    bool needs_proof;           /* however few are rejected */
    bool has_lapped;            /* the queue once */
    int trials_left, pages_behind;
    int own_offset;            /* into the batch */
    int64_t later_offset;      /* into what is behind it */
    struct entry_peek entries; /* which come after that */
    struct batch *page;        /* copies of the intents to try */
    struct queued_intent *candidate;
};

void inquiry_init(struct inquiry *inquiry, struct worker *worker, struct store *store, finding_callback *done,
                  void *context);
void inquiry_clear(struct inquiry *inquiry);

/* Forgets its batch. */
void inquiry_reset(struct inquiry *inquiry);

/* `outcome` is one of the three with which a write of one decision is rejected. `done` runs once, perhaps
 * before this returns. */
void inquiry_open(struct inquiry *inquiry, struct batch *batch, enum store_outcome outcome);
