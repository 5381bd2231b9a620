#include "admin/commands.h"
#include "admin/database.h"
#include "admin/print.h"
#include "core/clock.h"
#include "core/log.h"
#include "store/feed.h"

#define POLL_MS 50

static char *after;
static gboolean follows;

const GOptionEntry events_options[] = {
    { "after", 0, 0, G_OPTION_ARG_FILENAME, &after, "Start after the event with this id, not at the oldest", "ID" },
    { "follow", 0, 0, G_OPTION_ARG_NONE, &follows, "Go on printing new events, through outages", NULL },
    { 0 },
};

struct reader {
    struct database *database;
    int64_t cursor;
    bool is_at_end, has_gap;
};

static void print_page(struct reader *reader, const struct rows *page)
{
    g_autofree char *gap = feed_gap(page);

    if (gap) {
        log_error("%s", gap);
        reader->has_gap = true;
        return;
    }
    for (int row = 0; row < rows_count(page); row++) {
        g_autoptr(json_t) event = json_loads(feed_event(page, row), 0, NULL);

        print_json_with(event, "order", feed_order(page, row));
    }
    reader->cursor = feed_next(page, reader->cursor);
    reader->is_at_end = rows_count(page) == 0;
}

static void on_page(enum store_outcome outcome, const struct rows *page, void *context)
{
    struct reader *reader = context;

    if (page)
        print_page(reader, page);
    database_answer(outcome, reader->database);
}

enum exit_status run_events(const struct config *config, char **arguments)
{
    struct reader reader = { 0 };
    struct outage outage = { 0 };
    int failures = 0;

    if (after && !text_to_count(after, 0, INT64_MAX, &reader.cursor)) {
        log_error("--after must be an event's id, or 0, not \"%s\"", after);
        return EXIT_BAD_INPUT;
    }
    g_autoptr(database_handle) database = reader.database = database_new(config);
    if (!database)
        return EXIT_BAD_INPUT;

    print_wants_json = TRUE;
    while (!reader.has_gap && (follows || !reader.is_at_end) && fflush(stdout) == 0 && !ferror(stdout)) {
        store_call(database->store, feed_query(reader.cursor, FEED_MAX_LIMIT), on_page, &reader);
        if (database_await(database)) {
            failures = 0;
            outage_end(&outage, "PostgreSQL answers again");
            g_usleep(follows && reader.is_at_end ? POLL_MS * 1000 : 0);
        } else if (follows && store_failure_status(database->store, database->outcome) == EXIT_UNAVAILABLE) {
            outage_report(&outage, "PostgreSQL: %s", store_failure(database->store));
            g_usleep(backoff_ms(&failures) * 1000UL);
        } else {
            return database_failure(database);
        }
    }
    return reader.has_gap ? EXIT_REFUSED : EXIT_DONE;
}
