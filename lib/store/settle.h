/* settle.h: writing a batch's decisions, and finding out why that fails. Each call borrows its subject until `done`. */
#pragma once

#include "sale/batch.h"
#include "store/store.h"

/* Commits every decision that awaits it, or none. After STORE_DONE they are marked as committed and have their order
 * ids, and the supplies that they took from have their new units. */
void store_write(struct store *store, struct batch *batch, store_callback *done, void *context);

enum verdict {
    VERDICT_NO,
    VERDICT_YES,
    VERDICT_UNKNOWN
};

/* Whether that write would succeed. It changes nothing. */
void store_try_write(struct store *store, struct batch *batch, enum verdict *verdict, store_callback *done,
                     void *context);

/* Whether a write that began after `since_ms`, on the monotonic clock, has made an order. */
void store_has_ordered_since(struct store *store, int64_t since_ms, enum verdict *verdict, store_callback *done,
                             void *context);

/* After STORE_REJECTED: whether the constraint would reject every intent for the same purchase. */
void store_rejects_purchase(struct store *store, enum verdict *verdict, store_callback *done, void *context);
