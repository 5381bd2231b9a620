/* arguments.h: reading what a request says. A function that returns false or NULL has refused the request. */
#pragma once

#include "http/request.h"

#define NO_SUCH_ORDER "there is no such order"

enum action {
    ACTION_PAY,
    ACTION_CANCEL,
    ACTION_EXTEND,
    ACTION_REFUND,
    ACTION_COUNT
};

extern const struct action_meaning {
    const char *name;
    const char *success; /* the result that is a 200 */
    const char *arguments[4];
} actions[ACTION_COUNT];

bool read_order_id(struct http_request *request, struct span text, int64_t *order_id);

/* A parameter of the query. If it is absent, *count stays as it is. */
bool read_count(struct http_request *request, const char *name, int64_t min, int64_t max, int64_t *count);

/* The body, as the JSON object that orderq.change_orders takes. The caller frees it. */
char *read_arguments(struct http_request *request, enum action action);
