/* snapshot.h: what the gate knows of a goods or a group, as it is kept in Redis. */
#pragma once

#include "queue/queue.h"
#include "sale/supply.h"

/* Adds what snapshots.lua takes. */
void command_add_snapshots(struct redis_command *command, const struct catalog *catalog);

#define GOODS_PAGE_SIZE 1000

struct goods_snapshot {
    const char *id;
    int64_t stock, available; /* its own units left, and the least that it and its groups have */
    struct offer offer;       /* as far as buyers are shown it */
};

struct goods_page {
    int64_t now_ms, vouched_at_ms; /* Redis's clock; the second may be NO_TIME */
    bool has_more;
    int count;
    const struct goods_snapshot *goods;
};

/* `page` is borrowed. It is NULL if the gate knows of no such goods or group, or if Redis did not confirm. */
typedef void goods_page_callback(bool is_confirmed, const struct goods_page *page, void *context);

/* One goods; or a group's, in id order, after the first `offset`. */
void queue_read_goods(struct queue *queue, bool is_group, const char *id, int64_t offset, goods_page_callback *done,
                      void *context);
