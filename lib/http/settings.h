/* settings.h: the limits and the tokens that HTTP servers share. */
#pragma once

#include <stdint.h>

#include "core/address.h"

struct http_config {
    struct address listen;
    char *token_file;          /* opens every route; or NULL */
    char *read_token_file;     /* opens those of HTTP_ACCESS_READ; or NULL */
    const char *own_token_key; /* NULL; or the setting that token_file came from, which even loopback then needs */
    int64_t idle_timeout_ms, max_waiting;
    int64_t threads; /* the front's; 0 to fit the cores */
};
