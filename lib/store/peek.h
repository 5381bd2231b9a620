/* peek.h: reading open entries, whether or not their turn has come. */
#pragma once

#include "sale/batch.h"
#include "store/store.h"

struct entry_peek {
    int64_t after_id;   /* 0 at first */
    struct batch *page; /* the caller's to free; NULL at the end */
};

/* Reads the next page. Borrows `peek` until `done`. */
void store_peek_entries(struct store *store, struct entry_peek *peek, store_callback *done, void *context);
