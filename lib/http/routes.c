#include "http/routes.h"

#include <microhttpd.h>

#include "http/access.h"

static void get_liveness(struct http_request *request, struct span parameter, void *context)
{
    http_reply_health(request, NULL);
}

static const struct route built_in[] = {
    { "GET", "/livez", get_liveness, HTTP_ACCESS_PUBLIC },
    { 0 },
};

/* A client that takes us for a proxy sends the whole URL. */
static const char *path_of(const char *target)
{
    const char *host = *target == '/' ? NULL : strstr(target, "://");

    return host ? strchrnul(host + strlen("://"), '/') : target;
}

static bool matches(const char *pattern, const char *path, struct span *parameter)
{
    while (*pattern && *pattern != '*' && *pattern == *path) {
        pattern++;
        path++;
    }
    *parameter = (struct span){ path, 0 };
    if (*pattern == '*')
        parameter->length = *++pattern ? strcspn(path, "/") : strlen(path);
    return g_str_equal(pattern, path + parameter->length);
}

static const struct route *find_path(const struct route *routes, const char *path, struct span *parameter)
{
    for (const struct route *route = routes; route->path; route++) {
        if (matches(route->path, path, parameter))
            return route;
    }
    return NULL;
}

#define FOR_EACH_METHOD(route, first)                                                                                  \
    for (const struct route *route = (first); route->path; route++)                                                    \
        if (g_str_equal(route->path, (first)->path))

static const struct route *find_method(const struct route *first, const char *method)
{
    FOR_EACH_METHOD(route, first)
    {
        if (g_str_equal(route->method, g_str_equal(method, "HEAD") ? "GET" : method))
            return route;
    }
    return NULL;
}

static void refuse_method(struct http_request *request, const struct route *first)
{
    g_autoptr(GString) allowed = g_string_new(NULL);

    FOR_EACH_METHOD(route, first)
    {
        text_append(allowed, allowed->len ? ", " : "");
        text_append(allowed, g_str_equal(route->method, "GET") ? "GET, HEAD" : route->method);
    }
    http_set_reply_headers(request, (struct http_header[]){ { "Allow", allowed->str }, { 0 } });
    http_reply_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this route does not take that method");
}

static void call(const struct route *route, struct http_request *request, struct span parameter, void *context)
{
    g_autofree char *decoded = parameter.length ? g_strndup(parameter.bytes, parameter.length) : NULL;

    route->handle(request, decoded ? (struct span){ decoded, MHD_http_unescape(decoded) } : span_of(""), context);
}

void routes_dispatch(const struct route *routes, const struct access *access, struct http_request *request,
                     const char *method, const char *target, void *context)
{
    struct span parameter;
    const struct route *first = find_path(routes, path_of(target), &parameter);

    if (!first)
        first = find_path(built_in, path_of(target), &parameter);

    const struct route *route = first ? find_method(first, method) : NULL;
    if (!access_admit(access, request, route ? route->access : first ? first->access : HTTP_ACCESS_READ))
        return;
    if (route)
        call(route, request, parameter, context);
    else if (first)
        refuse_method(request, first);
    else
        http_reply_error(request, MHD_HTTP_NOT_FOUND, "no such route");
}
