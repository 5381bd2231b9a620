/* bell.h: word that a worker has stored decisions. It does not say whose, and may be missed while Redis is
 * away.
 *
 * The bell is a stream of one entry, read with a blocking call. Unlike a channel it belongs to one database number and
 * one Cluster slot, keeps nothing for a slow listener, and still tells of a ring that came between two reads. */
#pragma once

#include "queue/queue.h"

struct bell;

/* Workers have taken every entry before `next_place`. */
typedef void ring_callback(int64_t next_place, void *context);

/* Has a connection of its own, made when it first listens. Borrows `queue`. Logs the cause and returns NULL if a secret
 * or certificate cannot be read. */
struct bell *bell_new(struct event_base *loop, const struct redis_config *redis, const struct queue *queue,
                      ring_callback *on_ring, void *context);
void bell_free(struct bell *bell);

/* Listens for one ring, for about a second, unless it does so already or has lately failed to. */
void bell_listen(struct bell *bell);
