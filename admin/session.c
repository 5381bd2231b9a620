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

enum exit_status session_failure(const struct session *session)
{
    return redis_failure_status(session->queue->redis);
}
