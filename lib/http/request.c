#include "http/request.h"

#include "http/connection.h"

const char *http_header(const struct http_request *request, const char *name)
{
    const char *value = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);

    return value ? value : "";
}

char *http_query(const struct http_request *request, const char *name)
{
    const char *encoded;

    if (!MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name, strlen(name), &encoded, NULL))
        return NULL;

    char *value = g_uri_unescape_string(encoded, NULL);
    return value ? value : g_strdup("");
}

struct span http_body(const struct http_request *request)
{
    return (struct span){ request->body->str, request->body->len };
}

bool http_body_is_json(const struct http_request *request)
{
    const char *type = http_header(request, "Content-Type");

    return strcspn(type, "; \t") == strlen(HTTP_JSON) && g_ascii_strncasecmp(type, HTTP_JSON, strlen(HTTP_JSON)) == 0;
}

void http_on_hang_up(struct http_request *request, hang_up_callback *hung_up, void *subject, void *context)
{
    request->hung_up = hung_up;
    request->hung_up_subject = subject;
    request->hung_up_context = context;
}

void http_set_reply_headers(struct http_request *request, const struct http_header *headers)
{
    request->reply_headers = headers;
}

void http_reply(struct http_request *request, int code, const char *content_type, struct span body)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.length, (void *)body.bytes, MHD_RESPMEM_MUST_COPY);

    MHD_add_response_header(response, "Content-Type", content_type);
    if (!request->is_post)
        MHD_add_response_header(response, "Cache-Control", "no-store");
    if (code == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "1");
    for (const struct http_header *header = request->reply_headers; header && header->name; header++)
        MHD_add_response_header(response, header->name, header->value);
    connection_reply(request, code, response);
    MHD_destroy_response(response);
}

void http_reply_json(struct http_request *request, int code, json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT);

    json_decref(json);
    http_reply(request, code, HTTP_JSON, span_of(text));
}

void http_reply_error(struct http_request *request, int code, const char *message)
{
    g_autofree char *printable = text_printable(span_of(message));

    http_reply_json(request, code, json_pack("{s:s}", "error", printable));
}

void http_reply_health(struct http_request *request, const char *problem)
{
    if (problem)
        http_reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, problem);
    else
        http_reply(request, MHD_HTTP_OK, HTTP_JSON, span_of("{\"status\":\"ok\"}"));
}
