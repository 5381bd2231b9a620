/* upkeep.h: the chores that every worker does in the database. Each call borrows its subject until `done`. */
#pragma once

#include "sale/stoppage.h"
#include "store/store.h"

/* Stops and restarts the clock for holds, as the queue's stoppages say. */
void store_note_stoppages(struct store *store, const char *queue_name, const struct stoppages *stoppages,
                          store_callback *done, void *context);

struct expiry_step {
    int64_t expired;
    bool has_more;
    char refusal[512]; /* why some order could not expire; or empty */
};

/* Moves a bounded number of deadlines, or expires a bounded number of the orders that were overdue at `as_of_us`. */
void store_expire(struct store *store, int64_t as_of_us, struct expiry_step *step, store_callback *done, void *context);

struct winners {
    int64_t after, last; /* the order id that the page comes after, and its own last */
    bool has_more;
    GPtrArray *intent_ids; /* made by the caller, to free its strings */
};

/* Replaces the intent ids with the page that comes after winners->after. */
void store_read_winners(struct store *store, struct winners *winners, store_callback *done, void *context);
