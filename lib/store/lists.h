/* lists.h: the entries of draws and standby lists. Each call borrows its subject until `done`. */
#pragma once

#include "sale/list_work.h"
#include "store/store.h"

/* `history` is Redis's. What it was told in another is untold. */
void store_find_list_work(struct store *store, const char *queue_name, int64_t history, struct list_work *work,
                          store_callback *done, void *context);

/* Makes the draw that is ready, if any, and sets *batch to the next entries whose turn has come; or to NULL. The caller
 * frees it. `queue_name` must outlive it. */
struct entry_fetch {
    const char *queue_name;
    struct draw_turn turn;
    struct batch *batch;
};
void store_fetch_entries(struct store *store, struct entry_fetch *fetch, store_callback *done, void *context);

struct entry_peek {
    int64_t after_id;   /* 0 at first */
    struct batch *page; /* the caller's to free; NULL at the end */
};

/* Reads the next page of open entries, whether or not their turn has come. */
void store_peek_entries(struct store *store, struct entry_peek *peek, store_callback *done, void *context);

static inline bool is_open_entry(const struct decision *decision)
{
    return decision->is_committed && status_is_open(decision->reply.status);
}

/* Has the batch's queue told what becomes of the open decisions that it has read back, whichever queue they are of. */
void store_follow_entries(struct store *store, struct batch *batch, store_callback *done, void *context);

/* Decisions of entries, on their way to Redis. Starts zeroed. */
struct untold {
    struct batch *decided; /* has only decisions; NULL if there are none */
    GArray *ids;           /* of int64_t: the rows that they came from */
};
void untold_clear(struct untold *untold);

/* Notes that `untold`, if it has any, was told in that history of Redis's, and replaces it with the next. Of what
 * was told in other histories, Redis has all from before `told_until_us`. */
void store_next_untold(struct store *store, const char *queue_name, int64_t history, int64_t told_until_us,
                       struct untold *untold, store_callback *done, void *context);

/* For this folder: what SQL calls each source. */
extern const char *const source_names[];
