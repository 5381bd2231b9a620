/* settle.h: reading the facts that a batch needs, and writing its decisions. Each borrows the batch until `done`. */
#pragma once

#include "sale/batch.h"
#include "store/store.h"

/* Sets each lot's `exists` and goods. */
void store_read_goods(struct store *store, struct batch *batch, store_callback *done, void *context);

/* Marks as committed, with their replies, the ids that were decided before. */
void store_read_decisions(struct store *store, struct batch *batch, store_callback *done, void *context);

/* Sets `held` for the buyers of goods that have a limit. */
void store_read_holdings(struct store *store, struct batch *batch, store_callback *done, void *context);

/* Commits every decision that awaits it, or none. After STORE_DONE they are marked as committed and have their order
 * ids, and the lots that they took from have their new stock. */
void store_write(struct store *store, struct batch *batch, store_callback *done, void *context);

/* The columns that read_goods and read_gate both start with. The goods id is borrowed from `rows`. */
struct reading rows_reading(const struct rows *rows, int row);
