/* request.h: a request that has arrived whole, and its reply.
 *
 * Its handler must reply exactly once, now or later, on the server's thread. The request lasts until then, whatever
 * its client does. What the client sent can be read only until the handler returns. */
#pragma once

#include "core/text.h"

#define HTTP_JSON "application/json"

struct http_request;

struct http_header {
    const char *name, *value;
};

/* "" if there is none. */
const char *http_header(const struct http_request *request, const char *name);

/* A parameter of the query, decoded, which the caller frees. NULL if it is absent, and "" if it has no value, or one
 * that is badly encoded or holds a NUL. */
char *http_query(const struct http_request *request, const char *name);

struct span http_body(const struct http_request *request);

/* Whether the body is declared as JSON, which a web page's form cannot do. */
bool http_body_is_json(const struct http_request *request);

typedef void hang_up_callback(void *subject, void *context);

/* Calls `hung_up` once if the client leaves, or closes its half of the connection, before the reply. The reply is
 * still owed, and the callback may make it. */
void http_on_hang_up(struct http_request *request, hang_up_callback *hung_up, void *subject, void *context);

/* More headers for the reply, ending with a NULL name. Borrowed until then. */
void http_set_reply_headers(struct http_request *request, const struct http_header *headers);

/* Copies `body`. Adds Retry-After to a 503. */
void http_reply(struct http_request *request, int code, const char *content_type, struct span body);

/* Takes `json`. */
void http_reply_json(struct http_request *request, int code, json_t *json);

/* {"error": message} */
void http_reply_error(struct http_request *request, int code, const char *message);

/* 200, or with a `problem` 503. */
void http_reply_health(struct http_request *request, const char *problem);
