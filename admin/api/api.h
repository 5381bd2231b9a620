/* api.h: the orders API's routes, and the context that they share. Every rule is in SQL; these only call it. */
#pragma once

#include "admin/api/pool.h"

struct api {
    struct pool *pool;
    struct changer *changer;
    struct feed *feed;
    struct webhook *webhook; /* or NULL */
    GQueue health_checks, scrapes;
};

typedef void api_route(struct http_request *request, struct span parameter, void *api);

api_route get_order, get_orders, get_intent;                              /* lookups.c */
api_route post_pay, post_cancel, post_extend, post_refund, delete_intent; /* changes.c */
api_route get_events;                                                     /* feed.c */
api_route get_api_health, get_api_metrics;                                /* health.c */
