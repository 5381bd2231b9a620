#include "admin/session.h"

#include "core/loop.h"

struct session *session_new(const struct config *config)
{
    g_autoptr(event_base) loop = loop_new();
    struct queue *queue = queue_new(loop, &config->redis, &config->queue);

    if (!queue)
        return NULL;

    struct session *session = g_new0(struct session, 1);
    session->loop = g_steal_pointer(&loop);
    session->queue = queue;
    return session;
}

void session_free(struct session *session)
{
    queue_free(session->queue);
    event_base_free(session->loop);
    g_free(session);
}

void session_answer(int64_t count, void *context)
{
    struct session *session = context;

    session->answered = true;
    session->count = count;
}

int64_t session_await(struct session *session)
{
    loop_run_until(session->loop, &session->answered);
    session->answered = false;
    return session->count;
}

static void on_page(const struct span *replies, int count, const char *next, void *context)
{
    struct reply_walk *walk = context;

    for (int i = 0; i < count; i++)
        walk->on_reply(replies[i], walk->context);
    walk->is_finished = !next;
    g_strlcpy(walk->cursor, next ? next : "", sizeof walk->cursor);
    session_answer(count, walk->session);
}

bool session_walk_page(struct session *session, struct reply_walk *walk)
{
    walk->session = session;
    queue_scan_replies(session->queue, walk->hash, *walk->cursor ? walk->cursor : NULL, on_page, walk);
    return session_await(session) != QUEUE_UNCONFIRMED;
}

enum exit_status session_failure(const struct session *session)
{
    return redis_failure_status(session->queue->redis);
}
