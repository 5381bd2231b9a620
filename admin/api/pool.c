#include "admin/api/pool.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"

struct pool {
    GQueue idle; /* stores, the most recently used first, so that no more connect than are needed */
    GQueue running, waiting;
    struct event *patience;
    struct outage outage;
    bool is_closed;
};

struct call {
    struct pool *pool;
    struct query *query; /* or else `start` */
    call_starter *start;
    answer_callback *done;
    void *context;
    int64_t give_up_at_ms;
    struct store *store;
};

static void refuse(struct call *call, const char *cause)
{
    g_clear_pointer(&call->query, query_free);
    call->done(&(struct answer){ STORE_UNREACHABLE, NULL, cause, 503 }, call->context);
    g_free(call);
}

static int code_for(const struct store *store, enum store_outcome outcome)
{
    if (outcome == STORE_REJECTED && !store_failed_on_constraint(store))
        return 400;
    if (outcome == STORE_REJECTED || outcome == STORE_PERHAPS_REJECTED || outcome == STORE_FAILED)
        return 500;
    return 503;
}

static void start_waiting_calls(struct pool *pool);

static void on_rows(enum store_outcome outcome, const struct rows *rows, void *context)
{
    g_autofree struct call *call = context;
    struct pool *pool = call->pool;
    struct answer answer = { .outcome = outcome, .rows = rows };

    if (outcome == STORE_DONE) {
        outage_end(&pool->outage, "PostgreSQL answers again");
    } else {
        answer.failure = store_failure(call->store);
        answer.http_code = code_for(call->store, outcome);
        if (answer.http_code != 400 && outcome != STORE_LOCKED)
            outage_report(&pool->outage, "PostgreSQL: %s", answer.failure);
    }
    g_queue_remove(&pool->running, call);
    g_queue_push_head(&pool->idle, call->store);
    call->done(&answer, call->context);
    start_waiting_calls(pool);
}

static void on_finished(enum store_outcome outcome, void *call)
{
    on_rows(outcome, NULL, call);
}

static void start_waiting_calls(struct pool *pool)
{
    while (pool->waiting.length > 0 && pool->idle.length > 0) {
        struct call *call = g_queue_pop_head(&pool->waiting);

        call->store = g_queue_pop_head(&pool->idle);
        g_queue_push_tail(&pool->running, call);
        if (call->query)
            store_call(call->store, g_steal_pointer(&call->query), on_rows, call);
        else
            call->start(call->store, on_finished, call, call->context);
    }

    const struct call *first = g_queue_peek_head(&pool->waiting);
    if (first && !evtimer_pending(pool->patience, NULL))
        timer_start(pool->patience, MAX(first->give_up_at_ms - monotonic_ms(), 1));
}

static void refuse_overdue_calls(evutil_socket_t unused, short what, void *context)
{
    struct pool *pool = context;
    const struct call *first;

    while ((first = g_queue_peek_head(&pool->waiting)) && first->give_up_at_ms <= monotonic_ms())
        refuse(g_queue_pop_head(&pool->waiting), POOL_TOO_BUSY);
    start_waiting_calls(pool);
}

static void enter(struct call wanted)
{
    struct call *call = g_memdup2(&wanted, sizeof wanted);
    struct pool *pool = call->pool;

    if (pool->is_closed || pool->waiting.length >= POOL_MAX_WAITING) {
        refuse(call, pool->is_closed ? "the server is stopping" : POOL_TOO_BUSY);
        return;
    }
    call->give_up_at_ms = monotonic_ms() + POOL_PATIENCE_MS;
    g_queue_push_tail(&pool->waiting, call);
    start_waiting_calls(pool);
}

void pool_call(struct pool *pool, struct query *query, answer_callback *done, void *context)
{
    enter((struct call){ pool, query, .done = done, .context = context });
}

void pool_start(struct pool *pool, call_starter *start, answer_callback *done, void *context)
{
    enter((struct call){ pool, .start = start, .done = done, .context = context });
}

struct pool *pool_new(struct event_base *loop, const struct postgres_config *config, int size)
{
    struct pool *pool = g_new0(struct pool, 1);

    pool->patience = evtimer_new(loop, refuse_overdue_calls, pool);
    for (int i = 0; i < size; i++) {
        struct store *store = store_new(loop, config);

        if (!store) {
            pool_free(pool);
            return NULL;
        }
        g_queue_push_tail(&pool->idle, store);
    }
    return pool;
}

void pool_close(struct pool *pool)
{
    struct call *call;

    pool->is_closed = true;
    while ((call = g_queue_pop_head(pool->running.length > 0 ? &pool->running : &pool->waiting))) {
        g_clear_pointer(&call->store, store_free);
        refuse(call, "the server is stopping");
    }
}

void pool_free(struct pool *pool)
{
    pool_close(pool);
    while (pool->idle.length > 0)
        store_free(g_queue_pop_head(&pool->idle));
    event_free(pool->patience);
    g_free(pool);
}

bool pool_is_idle(const struct pool *pool)
{
    return pool->running.length == 0;
}

bool reply_if_failed(struct http_request *request, const struct answer *answer)
{
    if (answer->failure)
        http_reply_error(request, answer->http_code, answer->failure);
    return answer->failure != NULL;
}
