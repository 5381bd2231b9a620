#include "store/feed.h"

#include <inttypes.h>

enum column {
    COLUMN_ID,
    COLUMN_EVENT,
    COLUMN_ORDER
};

struct query *feed_query(int64_t after, int64_t limit)
{
    struct query *query = query_new("SELECT * FROM orderq.read_events($1, $2)");

    query_add_integer(query, after);
    query_add_integer(query, limit);
    return query;
}

char *feed_gap(const struct rows *page)
{
    if (rows_count(page) == 0 || !rows_is_null(page, 0, COLUMN_EVENT))
        return NULL;
    return g_strdup_printf("events up to %" PRId64 " have been pruned; a cursor of 0 starts at the oldest that is kept",
                           feed_event_id(page, 0));
}

int64_t feed_event_id(const struct rows *page, int row)
{
    return rows_integer(page, row, COLUMN_ID, 0);
}

const char *feed_event(const struct rows *page, int row)
{
    return rows_text(page, row, COLUMN_EVENT);
}

const char *feed_order(const struct rows *page, int row)
{
    return rows_text(page, row, COLUMN_ORDER);
}

int64_t feed_next(const struct rows *page, int64_t after)
{
    return page && rows_count(page) > 0 ? feed_event_id(page, rows_count(page) - 1) : after;
}

void feed_append_json(GString *out, const struct rows *page, int64_t after)
{
    text_append(out, "{\"events\":[");
    for (int row = 0; page && row < rows_count(page); row++) {
        const char *event = feed_event(page, row);

        text_append(out, row ? "," : "");
        text_append_span(out, (struct span){ event, strlen(event) - strlen("}") });
        text_append(out, ",\"order\":");
        text_append(out, feed_order(page, row));
        text_append(out, "}");
    }
    text_append(out, "],\"next\":");
    text_append_integer(out, feed_next(page, after));
    text_append(out, "}");
}
