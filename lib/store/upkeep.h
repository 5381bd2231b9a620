/* upkeep.h: the chores that every worker does in the database. */
#pragma once

#include "sale/goods.h"
#include "store/store.h"

#define EXPIRY_STEP 2000

/* Expires at most EXPIRY_STEP overdue orders, and sets *expired. */
void store_expire(struct store *store, int64_t *expired, store_callback *done, void *context);

/* All goods at one instant. */
struct gate_snapshot {
    const char *digest;
    GArray *readings;      /* of struct reading; empty if the digest is the one already known */
    GStringChunk *strings; /* owns the digest and the goods ids */
};

/* Replaces the contents of `snapshot`, whose containers the caller has made. */
void store_read_gate(struct store *store, const char *known_digest, struct gate_snapshot *snapshot,
                     store_callback *done, void *context);
