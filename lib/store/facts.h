/* facts.h: reading what decisions rest on. Each call borrows its subject until `done`. */
#pragma once

#include "sale/batch.h"
#include "store/store.h"

/* Reads the batch's goods and their groups, with what is ahead of each group and the draw that it is kept for. */
void store_read_supplies(struct store *store, struct batch *batch, store_callback *done, void *context);

/* Marks as committed, with their replies, the ids that were decided before. If there are any, it also waits for a
 * synchronous standby to have them. */
void store_read_decisions(struct store *store, struct batch *batch, store_callback *done, void *context);

/* Sets `held` for the buyers whom a goods or group limits, and `has_entry` for those who could make one. */
void store_read_holdings(struct store *store, struct batch *batch, store_callback *done, void *context);

/* Decisions by id, for a caller who has no intents. */
struct decision_search {
    GPtrArray *intent_ids;
    bool awaits_standby; /* as it must, if the buyer is to be told */
    /* Runs for each that there is. The reply is borrowed. */
    void (*on_found)(const struct reply *reply, void *context);
    void *context;
};
void store_find_decisions(struct store *store, struct decision_search *search, store_callback *done, void *context);

/* Replaces changes->page with the next page of what has changed since `bookmark`, or of everything if that is NULL or
 * of another epoch. A database that takes no writes is STORE_UNREACHABLE. */
void store_read_changes(struct store *store, int64_t epoch, const char *bookmark, struct changes *changes,
                        store_callback *done, void *context);

/* For this folder: the decision in a row that starts with the columns of orderq.read_decisions. It lasts as long as
 * `owner`. */
struct reply take_reply(struct batch *owner, const struct rows *rows, int row);

/* For this folder: a deadline as a reply gives it. */
const char *format_expiry(struct batch *batch, int64_t unix_us);
