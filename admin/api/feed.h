/* feed.h: waiting for events. However many wait, one small query watches the feed for them all. It polls, since a
 * pooler loses notifications, and NOTIFY would put the sale's commits in line. */
#pragma once

#include "admin/api/pool.h"

struct feed;

/* Its owner fills in the first three. */
struct watch {
    int64_t after;
    void (*wake)(bool has_news, void *context); /* a failure of PostgreSQL is news, which a reading will tell */
    void *context;

    struct feed *feed;
    struct event *timer;
    GList link;
};

struct feed *feed_new(struct event_base *loop, struct pool *pool, int64_t max_waiting);

/* Wakes every watch, and from now on no request waits. */
void feed_stop(struct feed *feed);

/* The pool must be closed first. */
void feed_free(struct feed *feed);

/* Wakes the watch once: when an event follows its cursor, or after `within_ms`. Borrows it until then. */
void feed_watch(struct feed *feed, struct watch *watch, int64_t within_ms);
void feed_unwatch(struct watch *watch);

int feed_watch_count(const struct feed *feed);
