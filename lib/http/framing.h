/* framing.h: requests that are too large, or whose end is in doubt. For lib/http only. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

#define HTTP_MAX_BODY_BYTES (64 * 1024) /* above an intent's limit, so that one a little too large is told why */

struct refusal {
    int code;
    const char *error; /* needs no escaping */
};

extern const struct refusal body_too_large, chunk_line_too_long;

/* Judges a request by its headers. NULL if its body may be read. */
const struct refusal *framing_check(struct MHD_Connection *connection, bool *is_chunked);

/* Writes the reply and ends our half of the connection. The library cannot reply in the middle of a body. */
void refusal_send(const struct refusal *refusal, int socket);
