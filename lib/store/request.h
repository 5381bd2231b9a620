/* request.h: how this folder's functions carry a caller's callback through a call. Private. */
#pragma once

#include "store/store.h"

struct store_request {
    struct store *store;
    /* Runs if the query succeeded, to take in its rows, and returns the outcome for `done`. */
    enum store_outcome (*read)(const struct rows *rows, const struct store_request *request);
    void *subject; /* what the call is about, borrowed from the caller */
    store_callback *done;
    void *context;
};

void store_request(struct query *query, struct store_request request);

/* Adds two parameters: the table and the constraint that the latest call failed on. */
void store_add_failed_constraint(const struct store *store, struct query *query);

#define READ_ONLY "the database is read-only"

enum store_outcome store_fail(struct store *store, enum store_outcome outcome, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
