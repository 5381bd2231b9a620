/* feed.h: reading a page of the feed. Orders stay JSON text throughout, so that the numbers in `meta` stay exact. */
#pragma once

#include "store/query.h"

#define FEED_DEFAULT_LIMIT 100
#define FEED_MAX_LIMIT 1000

/* The other functions take the rows of this query. */
struct query *feed_query(int64_t after, int64_t limit);

/* NULL; or, if the cursor is so old that events after it were pruned, a message that the caller frees. */
char *feed_gap(const struct rows *page);

int64_t feed_event_id(const struct rows *page, int row);
const char *feed_event(const struct rows *page, int row); /* an object that lacks only "order" */
const char *feed_order(const struct rows *page, int row);

/* The cursor that follows this page, which was read with the cursor `after`. */
int64_t feed_next(const struct rows *page, int64_t after);

/* {"events": [...], "next": ...}. A NULL page is an empty one. */
void feed_append_json(GString *out, const struct rows *page, int64_t after);
