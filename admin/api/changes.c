#include "admin/api/changes.h"

#include "admin/api/api.h"
#include "core/clock.h"
#include "core/loop.h"
#include "sale/intent.h"

#define MAX_HELD 256        /* requests that wait for a lock */
#define MAX_HELD_FOR_ONE 64 /* order or entry */
#define MAX_REST_MS 200
#define LOCKED "another transaction holds this order or entry, or its goods; nothing was changed"

/* Changes that take turns at one connection, and get one more each time that they run out of patience. */
struct line {
    guint bundle_size;
    int patience_ms;
    GQueue waiting;
    int running;
    struct event *timer;
};

struct changer {
    struct event_base *loop;
    struct pool *pool;
    struct line payments, retries;
    GQueue held; /* whether they are resting, in line or running */
    int64_t counts[ACTION_COUNT][2];
};

struct change {
    struct changer *changer;
    struct http_request *request;
    enum action action;
    int64_t order_id;
    char *arguments;
    char *intent_id; /* of a withdrawal, which has none of those three, and shares no call */
    struct api *api; /* to look its decision up */
    int64_t give_up_at_ms;
    struct event *rest; /* once it is held */
    int rest_ms;
};

/* One call. Its changes have one action. */
struct bundle {
    struct line *line; /* or NULL */
    GQueue changes;
};

static void change_free(struct change *change)
{
    if (change->rest) {
        g_queue_remove(&change->changer->held, change);
        event_free(change->rest);
    }
    g_free(change->arguments);
    g_free(change->intent_id);
    g_free(change);
}

static void refuse(struct change *change, int code, const char *cause)
{
    http_reply_error(change->request, code, cause);
    change_free(change);
}

static void on_answer(const struct answer *answer, void *context);

/* It waits for a lock as briefly as orderq.change_orders does. */
static struct query *describe_withdrawal(const char *intent_id)
{
    struct query *query = query_new("SELECT set_config('lock_timeout', '50ms', true), orderq.withdraw($1) "
                                    "FROM orderq.order_log WHERE intent_id = $1 LIMIT 1");

    query_add_text(query, intent_id);
    return query;
}

static struct query *describe_changes(const struct bundle *bundle)
{
    const struct change *first = bundle->changes.head->data;
    struct query *query = query_new_frequent("SELECT * FROM orderq.change_orders($1, $2, $3)");

    query_add_text(query, actions[first->action].name);
    struct array *order_ids = query_add_array(query, OF_BIGINT), *arguments = query_add_array(query, OF_JSONB);
    for (const GList *link = bundle->changes.head; link; link = link->next) {
        const struct change *change = link->data;

        array_add_bigint(order_ids, change->order_id);
        array_add_jsonb(arguments, span_of(change->arguments));
    }
    return query;
}

static void send_bundle(struct bundle *bundle)
{
    const struct change *first = g_queue_peek_head(&bundle->changes);
    struct query *query = first->intent_id ? describe_withdrawal(first->intent_id) : describe_changes(bundle);

    pool_call(first->changer->pool, query, on_answer, bundle);
}

static void send_alone(struct change *change)
{
    struct bundle *bundle = g_new0(struct bundle, 1);

    g_queue_push_tail(&bundle->changes, change);
    send_bundle(bundle);
}

static void send_next(struct line *line)
{
    struct bundle *bundle = g_new0(struct bundle, 1);

    while (line->waiting.length > 0 && bundle->changes.length < line->bundle_size) {
        struct change *change = g_queue_pop_head(&line->waiting);

        if (monotonic_ms() < change->give_up_at_ms)
            g_queue_push_tail(&bundle->changes, change);
        else
            refuse(change, 503, change->rest ? LOCKED : POOL_TOO_BUSY);
    }
    if (bundle->changes.length == 0) {
        g_free(bundle);
        return;
    }
    bundle->line = line;
    line->running++;
    send_bundle(bundle);
}

/* Even with room, the line moves only at the end of the loop's turn, to take all that arrived in it. */
static void schedule(struct line *line)
{
    if (line->waiting.length == 0)
        return;
    if (line->running == 0)
        event_active(line->timer, EV_TIMEOUT, 0);
    else if (!evtimer_pending(line->timer, NULL))
        timer_start(line->timer, line->patience_ms);
}

static void move_line(evutil_socket_t unused, short what, void *line)
{
    send_next(line);
    schedule(line);
}

static void join(struct line *line, struct change *change)
{
    if (line->waiting.length >= POOL_MAX_WAITING) {
        refuse(change, 503, POOL_TOO_BUSY);
        return;
    }
    g_queue_push_tail(&line->waiting, change);
    schedule(line);
}

static void on_rested(evutil_socket_t unused, short what, void *context)
{
    struct change *change = context;

    join(&change->changer->retries, change);
}

static bool has_room_to_hold(const struct changer *changer, const struct change *change)
{
    int for_the_same = 0;

    for (const GList *link = changer->held.head; link; link = link->next) {
        const struct change *held = link->data;

        for_the_same += held->order_id == change->order_id && g_strcmp0(held->intent_id, change->intent_id) == 0;
    }
    return changer->held.length < MAX_HELD && for_the_same < MAX_HELD_FOR_ONE;
}

static void hold(struct change *change)
{
    struct changer *changer = change->changer;

    if (!change->rest && !has_room_to_hold(changer, change)) {
        refuse(change, 503, LOCKED);
        return;
    }
    if (!change->rest) {
        change->rest = evtimer_new(changer->loop, on_rested, change);
        g_queue_push_tail(&changer->held, change);
    }
    change->rest_ms = CLAMP(2 * change->rest_ms, 2, MAX_REST_MS);
    timer_start(change->rest, change->rest_ms);
}

static void take_result(struct change *change, const char *result, const char *order)
{
    if (!result) {
        refuse(change, 404, NO_SUCH_ORDER);
    } else if (g_str_equal(result, "locked")) {
        hold(change);
    } else {
        bool is_success = g_str_equal(result, actions[change->action].success);
        g_autofree char *reply = g_strconcat("{\"result\":\"", result, "\",\"order\":", order, "}", NULL);

        change->changer->counts[change->action][is_success]++;
        http_reply(change->request, is_success ? 200 : 409, HTTP_JSON, span_of(reply));
        change_free(change);
    }
}

static void finish_withdrawal(struct change *change)
{
    get_intent(change->request, span_of(change->intent_id), change->api);
    change_free(change);
}

static void on_answer(const struct answer *answer, void *context)
{
    g_autofree struct bundle *bundle = context;
    bool was_shared = bundle->changes.length > 1;
    struct change *change;

    for (int row = 0; (change = g_queue_pop_head(&bundle->changes)); row++) {
        if (answer->rows && change->intent_id)
            finish_withdrawal(change);
        else if (answer->rows)
            take_result(change, rows_text_or_null(answer->rows, row, 0), rows_text(answer->rows, row, 1));
        else if (was_shared && answer->outcome != STORE_UNREACHABLE)
            send_alone(change); /* a trigger of the shop's may have refused just one of them */
        else if (answer->outcome == STORE_LOCKED || answer->outcome == STORE_STALE)
            hold(change);
        else
            refuse(change, answer->http_code, answer->failure);
    }
    if (bundle->line) {
        bundle->line->running--;
        schedule(bundle->line);
    }
}

static void post(struct http_request *request, struct span id, const struct api *api, enum action action)
{
    struct change wanted = { api->changer, request, action, .give_up_at_ms = monotonic_ms() + POOL_PATIENCE_MS };

    if (!read_order_id(request, id, &wanted.order_id))
        return;
    wanted.arguments = read_arguments(request, action);
    if (!wanted.arguments)
        return;

    /* The others may lock goods, which a bundle would hold for longer, and in any order. */
    if (action == ACTION_PAY)
        join(&api->changer->payments, g_memdup2(&wanted, sizeof wanted));
    else
        send_alone(g_memdup2(&wanted, sizeof wanted));
}

void post_pay(struct http_request *request, struct span parameter, void *api)
{
    post(request, parameter, api, ACTION_PAY);
}

void post_cancel(struct http_request *request, struct span parameter, void *api)
{
    post(request, parameter, api, ACTION_CANCEL);
}

void post_extend(struct http_request *request, struct span parameter, void *api)
{
    post(request, parameter, api, ACTION_EXTEND);
}

void post_refund(struct http_request *request, struct span parameter, void *api)
{
    post(request, parameter, api, ACTION_REFUND);
}

void delete_intent(struct http_request *request, struct span id, void *context)
{
    struct api *api = context;
    struct change wanted = { api->changer, request, .api = api, .give_up_at_ms = monotonic_ms() + POOL_PATIENCE_MS };

    if (id_fault(id)) {
        get_intent(request, id, api); /* which refuses it */
        return;
    }
    wanted.intent_id = g_strndup(id.bytes, id.length);
    send_alone(g_memdup2(&wanted, sizeof wanted));
}

static void line_init(struct line *line, struct changer *changer, guint bundle_size, int patience_ms)
{
    *line = (struct line){ bundle_size, patience_ms, .timer = evtimer_new(changer->loop, move_line, line) };
}

struct changer *changer_new(struct event_base *loop, struct pool *pool)
{
    struct changer *changer = g_new0(struct changer, 1);

    changer->loop = loop;
    changer->pool = pool;
    line_init(&changer->payments, changer, 64, 20);
    line_init(&changer->retries, changer, 1, 200);
    return changer;
}

void changer_free(struct changer *changer)
{
    while (changer->payments.waiting.length > 0)
        send_next(&changer->payments);
    g_queue_clear(&changer->retries.waiting);
    while (changer->held.length > 0)
        refuse(g_queue_peek_head(&changer->held), 503, LOCKED);
    event_free(changer->payments.timer);
    event_free(changer->retries.timer);
    g_free(changer);
}

bool changer_is_idle(const struct changer *changer)
{
    return changer->payments.waiting.length == 0 && changer->held.length == 0;
}

int64_t changer_count(const struct changer *changer, enum action action, bool is_success)
{
    return changer->counts[action][is_success];
}

int changer_held(const struct changer *changer)
{
    return (int)changer->held.length;
}
