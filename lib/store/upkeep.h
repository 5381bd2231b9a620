/* upkeep.h: the chores that every worker does in the database. Each call borrows its subject until `done`. */
#pragma once

#include "sale/stoppage.h"
#include "store/store.h"

/* A call that waits for nothing. A read-only database is STORE_UNREACHABLE, and one that has stopped before wraparound
 * STORE_AT_A_LIMIT. */
void store_probe(struct store *store, store_callback *done, void *context);

/* Whether the latest call failed for want of any word from some host, which may then be up and out of our reach. */
bool store_met_silence(const struct store *store);

/* Has a period that ended with a failed write begin no earlier than anybody's last that succeeded. */
void store_narrow_to_last_write(struct store *store, struct period *period, store_callback *done, void *context);

/* Stops and restarts the clock for holds, as the queue's stoppages say. */
void store_note_stoppages(struct store *store, const char *queue_name, const struct stoppages *stoppages,
                          store_callback *done, void *context);

struct expiry_step {
    int64_t expired;
    bool has_more, is_caught_up; /* neither, if it did not get its turn */
    char refusal[512];           /* why some order could not expire; or empty */
};

/* Moves `at_most` deadlines, or expires as many of the orders that were overdue at `as_of_us`. */
void store_expire(struct store *store, int at_most, int64_t as_of_us, struct expiry_step *step, store_callback *done,
                  void *context);

struct winners {
    int64_t after, last; /* the order id that the page comes after, and its own last */
    bool has_more;
    GPtrArray *intent_ids; /* made by the caller, to free its strings */
};

/* Replaces the intent ids with the page that comes after winners->after. */
void store_read_winners(struct store *store, struct winners *winners, store_callback *done, void *context);
