/* settings.h: the limits and the token that HTTP servers share. */
#pragma once

#include <stdint.h>

#include "core/address.h"

struct http_config {
    struct address listen;
    char *token_file; /* or NULL */
    int64_t idle_timeout_ms, max_waiting;
};
