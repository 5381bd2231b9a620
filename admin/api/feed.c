#include "admin/api/feed.h"

#include "admin/api/api.h"
#include "admin/api/arguments.h"
#include "core/clock.h"
#include "core/loop.h"
#include "store/feed.h"

#define POLL_MS 20
#define MAX_WAIT_S 300

struct feed {
    struct event_base *loop;
    struct pool *pool;
    int64_t max_waiting;
    GQueue watches;
    struct event *timer;
    bool is_polling; /* the timer is set, or its query is under way */
};

/* A request for a page. */
struct reader {
    struct feed *feed;
    struct http_request *request;
    struct watch watch;
    int64_t limit, wait_until_ms;
};

void feed_unwatch(struct watch *watch)
{
    if (watch->timer)
        g_queue_unlink(&watch->feed->watches, &watch->link);
    g_clear_pointer(&watch->timer, event_free);
}

static void wake(struct watch *watch, bool has_news)
{
    feed_unwatch(watch);
    watch->wake(has_news, watch->context);
}

static void keep_polling(struct feed *feed)
{
    if (!feed->is_polling && feed->watches.length > 0) {
        feed->is_polling = true;
        timer_start(feed->timer, POLL_MS);
    }
}

static void on_highest_id(const struct answer *answer, void *context)
{
    struct feed *feed = context;
    int64_t highest_id = answer->rows ? rows_integer(answer->rows, 0, 0, 0) : INT64_MAX;
    int room = POOL_MAX_WAITING / 2; /* the rest wake at the next poll, rather than overflow the pool */

    for (GList *link = feed->watches.head, *next; link && room > 0; link = next) {
        struct watch *watch = link->data;

        next = link->next;
        if (watch->after < highest_id) {
            room--;
            wake(watch, true);
        }
    }
    feed->is_polling = false;
    keep_polling(feed);
}

static void poll_feed(evutil_socket_t unused, short what, void *context)
{
    struct feed *feed = context;
    struct query *query = query_new("SELECT orderq.number_events($1, 1)");
    int64_t furthest = 0;

    for (const GList *link = feed->watches.head; link; link = link->next)
        furthest = MAX(furthest, ((const struct watch *)link->data)->after);
    query_add_integer(query, furthest);
    pool_call(feed->pool, query, on_highest_id, feed);
}

static void on_watch_timeout(evutil_socket_t unused, short what, void *watch)
{
    wake(watch, false);
}

void feed_watch(struct feed *feed, struct watch *watch, int64_t within_ms)
{
    watch->feed = feed;
    watch->timer = evtimer_new(feed->loop, on_watch_timeout, watch);
    watch->link = (GList){ .data = watch };
    g_queue_push_tail_link(&feed->watches, &watch->link);
    timer_start(watch->timer, within_ms);
    keep_polling(feed);
}

static void reply_with_page(struct reader *reader, const struct rows *page)
{
    g_autoptr(GString) json = g_string_new(NULL);

    feed_append_json(json, page, reader->watch.after);
    http_reply(reader->request, 200, HTTP_JSON, (struct span){ json->str, json->len });
    g_free(reader);
}

static void on_page(const struct answer *answer, void *context)
{
    struct reader *reader = context;
    struct feed *feed = reader->feed;
    g_autofree char *gap = answer->rows ? feed_gap(answer->rows) : NULL;
    int64_t wait_ms = reader->wait_until_ms - monotonic_ms();

    if (gap || !answer->rows) {
        http_reply_error(reader->request, gap ? 410 : answer->http_code, gap ? gap : answer->failure);
        g_free(reader);
    } else if (rows_count(answer->rows) == 0 && wait_ms > 0 && feed->watches.length < feed->max_waiting) {
        feed_watch(feed, &reader->watch, wait_ms);
    } else {
        reply_with_page(reader, answer->rows);
    }
}

static void read_page(bool has_news, void *context)
{
    struct reader *reader = context;

    if (has_news)
        pool_call(reader->feed->pool, feed_query(reader->watch.after, reader->limit), on_page, reader);
    else
        reply_with_page(reader, NULL);
}

static void on_hang_up(void *subject, void *context)
{
    struct reader *reader = subject;

    reader->wait_until_ms = 0;
    if (reader->watch.timer)
        wake(&reader->watch, false);
}

void get_events(struct http_request *request, struct span parameter, void *context)
{
    const struct api *api = context;
    g_autofree char *wait = http_query(request, "wait");
    int64_t after = 0, limit = FEED_DEFAULT_LIMIT, wait_ms = 0;

    if (!read_count(request, "after", 0, INT64_MAX, &after) || !read_count(request, "limit", 1, FEED_MAX_LIMIT, &limit))
        return;
    if (wait && !seconds_parse(wait, MAX_WAIT_S * INT64_C(1000), &wait_ms)) {
        http_reply_error(request, 400, "wait must be a number of seconds, at most " G_STRINGIFY(MAX_WAIT_S));
        return;
    }

    struct reader *reader = g_new(struct reader, 1);
    *reader = (struct reader){
        api->feed, request, { .after = after, .wake = read_page, .context = reader }, limit, monotonic_ms() + wait_ms
    };
    http_on_hang_up(request, on_hang_up, reader, NULL);
    read_page(true, reader);
}

struct feed *feed_new(struct event_base *loop, struct pool *pool, int64_t max_waiting)
{
    struct feed *feed = g_new(struct feed, 1);

    *feed = (struct feed){ loop, pool, max_waiting, .timer = evtimer_new(loop, poll_feed, feed) };
    return feed;
}

void feed_stop(struct feed *feed)
{
    feed->max_waiting = 0;
    while (feed->watches.length > 0)
        wake(g_queue_peek_head(&feed->watches), false);
}

void feed_free(struct feed *feed)
{
    feed_stop(feed);
    event_free(feed->timer);
    g_free(feed);
}

int feed_watch_count(const struct feed *feed)
{
    return (int)feed->watches.length;
}
