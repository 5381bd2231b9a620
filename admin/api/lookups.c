/* The routes that look up orders and decisions. */
#include "admin/api/api.h"
#include "admin/api/arguments.h"
#include "store/facts.h"

#define DEFAULT_LIMIT 100
#define MAX_LIMIT 1000
#define NO_SUCH_INTENT "there is no decision on an intent with this id"

static void reply_with_document(const struct answer *answer, void *request)
{
    if (reply_if_failed(request, answer))
        return;
    if (rows_is_null(answer->rows, 0, 0))
        http_reply_error(request, 404, NO_SUCH_ORDER);
    else
        http_reply(request, 200, HTTP_JSON, span_of(rows_text(answer->rows, 0, 0)));
}

void get_order(struct http_request *request, struct span parameter, void *context)
{
    const struct api *api = context;
    int64_t order_id;

    if (!read_order_id(request, parameter, &order_id))
        return;

    struct query *query = query_new("SELECT orderq.read_order($1, awaits_standby => true)");
    query_add_integer(query, order_id);
    pool_call(api->pool, query, reply_with_document, request);
}

void get_orders(struct http_request *request, struct span parameter, void *context)
{
    const struct api *api = context;
    g_autofree char *user_id = http_query(request, "user_id");
    const char *fault = user_id ? id_fault(span_of(user_id)) : "is needed";
    int64_t before = INT64_MAX, limit = DEFAULT_LIMIT;

    if (fault) {
        g_autofree char *message = g_strconcat("user_id ", fault, NULL);
        http_reply_error(request, 400, message);
        return;
    }
    if (!read_count(request, "before", 0, INT64_MAX, &before) || !read_count(request, "limit", 1, MAX_LIMIT, &limit))
        return;

    struct query *query = query_new("SELECT orderq.read_orders($1, $2, $3)");
    query_add_text(query, user_id);
    query_add_integer(query, before);
    query_add_integer(query, limit);
    pool_call(api->pool, query, reply_with_document, request);
}

struct lookup {
    struct http_request *request;
    struct decision_search search;
    GString *reply; /* empty if there is no decision */
    int http_code;
};

static void on_decision(const struct reply *reply, void *context)
{
    struct lookup *lookup = context;

    reply_append_json(lookup->reply, reply);
    lookup->http_code = statuses[reply->status].http_code;
}

static void find_decision(struct store *store, store_callback *finished, void *call, void *lookup)
{
    store_find_decisions(store, &((struct lookup *)lookup)->search, finished, call);
}

static void reply_with_decision(const struct answer *answer, void *context)
{
    g_autofree struct lookup *lookup = context;
    g_autoptr(GString) reply = lookup->reply;

    g_ptr_array_unref(lookup->search.intent_ids);
    if (reply_if_failed(lookup->request, answer))
        return;
    if (reply->len == 0)
        http_reply_error(lookup->request, 404, NO_SUCH_INTENT);
    else
        http_reply(lookup->request, lookup->http_code, HTTP_JSON, span_of(reply->str));
}

void get_intent(struct http_request *request, struct span id, void *context)
{
    const struct api *api = context;

    if (id_fault(id)) {
        http_reply_error(request, 404, NO_SUCH_INTENT);
        return;
    }

    struct lookup *lookup = g_new(struct lookup, 1);
    *lookup = (struct lookup){ request, .reply = g_string_new(NULL),
                               .search = { g_ptr_array_new_with_free_func(g_free), true, on_decision, lookup } };
    g_ptr_array_add(lookup->search.intent_ids, g_strndup(id.bytes, id.length));
    pool_start(api->pool, find_decision, reply_with_decision, lookup);
}
