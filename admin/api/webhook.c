#include "admin/api/webhook.h"

#include <inttypes.h>

#include "admin/api/poster.h"
#include "admin/api/signature.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "http/metrics.h"
#include "store/feed.h"

#define LEASE_MS 4000
#define RENEW_MS 1000
#define STANDBY_MS 500
#define NOWHERE (-1)

/* Each names what is waited for. */
enum webhook_state {
    WEBHOOK_LEASING,  /* PostgreSQL, to take our report and give the cursor */
    WEBHOOK_READING,  /* PostgreSQL, for a page */
    WEBHOOK_WATCHING, /* the feed, for an event */
    WEBHOOK_POSTING,  /* the receiver; or the timer, to renew the lease */
    WEBHOOK_RENEWING, /* PostgreSQL, while the POST goes on */
    WEBHOOK_RESTING,  /* the timer, after a failure or while another sends */
};

struct webhook {
    struct store *store;
    struct feed *feed;
    struct poster *poster;
    GBytes *key;
    char *name;

    enum webhook_state state;
    struct event *timer;
    struct watch watch;
    int64_t cursor;
    GString *page;
    int64_t page_end, page_size;
    bool is_posting;

    /* The next report. */
    int64_t reached;
    char *failure;

    int failures_in_a_row;
    int64_t delivered_count, failure_count;
    struct outage outage;
};

static void on_lease(enum store_outcome outcome, const struct rows *rows, void *context);
static void on_page(enum store_outcome outcome, const struct rows *page, void *context);

static void ask_for_lease(struct webhook *webhook)
{
    struct query *query = query_new("SELECT orderq.lease_webhook($1, $2, nullif($3::bigint, -1), $4)");

    query_add_text(query, webhook->name);
    query_add_integer(query, LEASE_MS);
    query_add_integer(query, webhook->reached);
    query_add_text(query, webhook->failure);
    store_call(webhook->store, query, on_lease, webhook);
}

static void enter(struct webhook *webhook, enum webhook_state state)
{
    webhook->state = state;
    event_del(webhook->timer);
    switch (state) {
    case WEBHOOK_LEASING:
    case WEBHOOK_RENEWING:
        ask_for_lease(webhook);
        break;
    case WEBHOOK_READING:
        /* A page that failed goes again with the same events, and so the same id. */
        store_call(
            webhook->store,
            feed_query(webhook->cursor, webhook->cursor < webhook->page_end ? webhook->page_size : FEED_DEFAULT_LIMIT),
            on_page, webhook);
        break;
    case WEBHOOK_WATCHING:
        webhook->watch.after = webhook->cursor;
        feed_watch(webhook->feed, &webhook->watch, RENEW_MS);
        break;
    case WEBHOOK_POSTING:
        timer_start(webhook->timer, RENEW_MS);
        break;
    case WEBHOOK_RESTING:
        poster_abandon(webhook->poster); /* without the lease, another may be sending */
        webhook->is_posting = false;
        timer_start(webhook->timer, webhook->failure ? backoff_ms(&webhook->failures_in_a_row) : STANDBY_MS);
        break;
    }
}

static void note_failure(struct webhook *webhook, const char *culprit, const char *cause)
{
    g_free(webhook->failure);
    webhook->failure = g_strconcat(culprit, cause, NULL);
    webhook->failure_count++;
    outage_report(&webhook->outage, "could not deliver the webhook: %s", webhook->failure);
}

static void note_progress(struct webhook *webhook, int64_t reached)
{
    webhook->reached = reached;
    webhook->failures_in_a_row = 0;
    g_clear_pointer(&webhook->failure, g_free);
    outage_end(&webhook->outage, "the webhook is delivered again");
}

static enum webhook_state state_after_post(const struct webhook *webhook)
{
    return webhook->is_posting ? WEBHOOK_POSTING : webhook->failure ? WEBHOOK_RESTING : WEBHOOK_LEASING;
}

static void on_lease(enum store_outcome outcome, const struct rows *rows, void *context)
{
    struct webhook *webhook = context;

    if (!rows)
        note_failure(webhook, "PostgreSQL: ", store_failure(webhook->store));
    if (!rows || rows_is_null(rows, 0, 0)) {
        enter(webhook, WEBHOOK_RESTING);
    } else if (webhook->state == WEBHOOK_RENEWING) {
        enter(webhook, state_after_post(webhook));
    } else {
        webhook->cursor = rows_integer(rows, 0, 0, 0);
        webhook->reached = NOWHERE;
        enter(webhook, WEBHOOK_READING);
    }
}

static void post_page(struct webhook *webhook, const struct rows *page)
{
    webhook->page_end = feed_next(page, webhook->cursor);
    webhook->page_size = rows_count(page);
    feed_append_json(g_string_truncate(webhook->page, 0), page, webhook->cursor);

    struct span body = { webhook->page->str, webhook->page->len };
    g_autofree char *id = g_strdup_printf("page_%" PRId64 "_%" PRId64, feed_event_id(page, 0), webhook->page_end);
    g_auto(GStrv) headers = signature_headers(webhook->key, id, body);
    webhook->is_posting = true;
    poster_send(webhook->poster, headers, body);
}

static void on_page(enum store_outcome outcome, const struct rows *page, void *context)
{
    struct webhook *webhook = context;
    g_autofree char *gap = page ? feed_gap(page) : NULL;

    if (!page || gap) {
        note_failure(webhook, "PostgreSQL: ", gap ? gap : store_failure(webhook->store));
        enter(webhook, WEBHOOK_RESTING);
    } else if (rows_count(page) == 0) {
        note_progress(webhook, webhook->cursor);
        enter(webhook, WEBHOOK_WATCHING);
    } else {
        post_page(webhook, page);
        enter(webhook, WEBHOOK_POSTING);
    }
}

static void on_posted(const char *failure, void *context)
{
    struct webhook *webhook = context;

    webhook->is_posting = false;
    if (failure) {
        note_failure(webhook, "", failure);
    } else {
        webhook->delivered_count += webhook->page_size;
        note_progress(webhook, webhook->page_end);
    }
    if (webhook->state == WEBHOOK_POSTING)
        enter(webhook, state_after_post(webhook));
}

static void on_wake(bool has_news, void *webhook)
{
    enter(webhook, WEBHOOK_LEASING);
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
    struct webhook *webhook = context;

    enter(webhook, webhook->state == WEBHOOK_POSTING ? WEBHOOK_RENEWING : WEBHOOK_LEASING);
}

struct webhook *webhook_new(struct event_base *loop, const struct config *config, struct feed *feed)
{
    struct webhook *webhook = g_new(struct webhook, 1);

    *webhook = (struct webhook){
        .store = store_new(loop, &config->postgres),
        .feed = feed,
        .poster = poster_new(loop, &config->webhook, on_posted, webhook),
        .key = signing_key_read(config->webhook.secret_file),
        .name = g_uuid_string_random(),
        .timer = evtimer_new(loop, on_timer, webhook),
        .watch = { .wake = on_wake, .context = webhook },
        .page = g_string_new(NULL),
        .reached = NOWHERE,
    };
    if (!webhook->store || !webhook->poster || !webhook->key) {
        webhook_free(webhook);
        return NULL;
    }
    timer_start(webhook->timer, 0);
    return webhook;
}

void webhook_free(struct webhook *webhook)
{
    feed_unwatch(&webhook->watch);
    g_clear_pointer(&webhook->store, store_free);
    g_clear_pointer(&webhook->poster, poster_free);
    g_bytes_unref(webhook->key);
    g_free(webhook->name);
    event_free(webhook->timer);
    g_string_free(webhook->page, TRUE);
    g_free(webhook->failure);
    g_free(webhook);
}

void webhook_describe(const struct webhook *webhook, GString *out)
{
    metrics_counter(out, "orderq_webhook_events_total", "Events that this server delivered.", webhook->delivered_count);
    metrics_counter(out, "orderq_webhook_failures_total", "Tries at delivery that failed.", webhook->failure_count);
}
