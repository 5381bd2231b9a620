/* routes.h: the table that says which function answers which request, and to whom. */
#pragma once

#include "http/request.h"

enum http_access {
    HTTP_ACCESS_WRITE,  /* needs the token */
    HTTP_ACCESS_READ,   /* needs the token, or the read token */
    HTTP_ACCESS_PUBLIC, /* needs none */
};

/* A table ends with a NULL path. The first path that matches decides, and each of its methods has a row. */
struct route {
    const char *method; /* GET also answers HEAD */
    const char *path;   /* may have one *, which matches a segment, or at the end all that is left */
    /* `parameter` is what the * matched, decoded, so it may hold any byte. It lasts until the function returns. */
    void (*handle)(struct http_request *request, struct span parameter, void *context);
    enum http_access access;
};

struct access;

/* Gives the request to its route, or refuses it. Every table also has /livez. */
void routes_dispatch(const struct route *routes, const struct access *access, struct http_request *request,
                     const char *method, const char *target, void *context);
