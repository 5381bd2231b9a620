#include "queue/bell.h"

#include "core/clock.h"

#define LISTEN_MS 1000
#define BEFORE_ANY_RING "0"

struct bell {
    struct redis *redis;
    char *key;
    char last_ring[2 * INTEGER_MAX_CHARS + 2]; /* its id in the stream */
    bool is_listening;
    int64_t deaf_until_ms;
    ring_callback *on_ring;
    void *context;
};

/* After a silence it starts afresh, since another server's ids, or an emptied one's, may be lower. */
static void on_read(const redisReply *reply, void *context)
{
    struct bell *bell = context;
    const redisReply *entry = reply ? reply_at(reply_at(reply_at(reply, 0), 1), 0) : NULL;
    const char *ring = entry ? reply_at(entry, 0)->str : NULL;

    bell->is_listening = false;
    g_strlcpy(bell->last_ring, ring ? ring : BEFORE_ANY_RING, sizeof bell->last_ring);
    if (ring)
        bell->on_ring(reply_integer(reply_field(reply_at(entry, 1), "next_place")), bell->context);
    else if (!reply)
        bell->deaf_until_ms = monotonic_ms() + LISTEN_MS;
}

void bell_listen(struct bell *bell)
{
    if (bell->is_listening || monotonic_ms() < bell->deaf_until_ms)
        return;
    bell->is_listening = true;
    redis_call(bell->redis,
               command_new("XREAD", "BLOCK", G_STRINGIFY(LISTEN_MS), "STREAMS", bell->key, bell->last_ring, NULL),
               on_read, bell);
}

struct bell *bell_new(struct event_base *loop, const struct redis_config *redis, const struct queue *queue,
                      ring_callback *on_ring, void *context)
{
    struct bell bell = { redis_new(loop, redis, queue->prefix), .last_ring = BEFORE_ANY_RING, .on_ring = on_ring,
                         .context = context };

    if (!bell.redis)
        return NULL;
    redis_keep_quiet(bell.redis);
    bell.key = g_strconcat(queue->prefix, "bell", NULL);
    return g_memdup2(&bell, sizeof bell);
}

void bell_free(struct bell *bell)
{
    redis_free(bell->redis);
    g_free(bell->key);
    g_free(bell);
}
