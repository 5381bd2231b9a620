#include "http/framing.h"

#include "http/request.h"

#define MAX_HEADER_BYTES (16 * 1024)

const struct refusal body_too_large = { MHD_HTTP_CONTENT_TOO_LARGE, "the body is over 64 KiB" };
const struct refusal chunk_line_too_long = { MHD_HTTP_BAD_REQUEST, "a chunk's size line is too long" };
static const struct refusal headers_too_large = { MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE,
                                                  "the headers are over 16 KiB" };
static const struct refusal spaced_name = { MHD_HTTP_BAD_REQUEST, "a header's name has white space in it" };
static const struct refusal unclear_length = { MHD_HTTP_BAD_REQUEST,
                                               "send either one Content-Length or Transfer-Encoding: chunked" };

struct framing {
    bool has_length, is_chunked;
    const struct refusal *refusal;
};

static bool is_named(struct span name, const char *wanted)
{
    return name.length == strlen(wanted) && g_ascii_strcasecmp(name.bytes, wanted) == 0;
}

/* If a proxy and we could disagree on where a request ends, one client could smuggle a request into another's. */
static enum MHD_Result check_header(void *context, enum MHD_ValueKind kind, const char *key, size_t key_length,
                                    const char *value, size_t value_length)
{
    struct framing *framing = context;
    struct span name = { key, key_length };
    bool was_framed = framing->has_length || framing->is_chunked;

    if (is_named(name, MHD_HTTP_HEADER_CONTENT_LENGTH)) {
        framing->has_length = true;
        if (was_framed)
            framing->refusal = &unclear_length;
        else if (strtoull(value, NULL, 10) > HTTP_MAX_BODY_BYTES)
            framing->refusal = &body_too_large;
    } else if (is_named(name, MHD_HTTP_HEADER_TRANSFER_ENCODING)) {
        framing->is_chunked = true;
        if (was_framed || g_ascii_strcasecmp(value, "chunked") != 0)
            framing->refusal = &unclear_length;
    } else if (strpbrk(key, " \t\r")) {
        framing->refusal = &spaced_name;
    }
    return MHD_YES;
}

const struct refusal *framing_check(struct MHD_Connection *connection, bool *is_chunked)
{
    struct framing framing = { 0 };

    MHD_get_connection_values_n(connection, MHD_HEADER_KIND, check_header, &framing);
    *is_chunked = framing.is_chunked;
    if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size > MAX_HEADER_BYTES)
        return &headers_too_large;
    return framing.refusal;
}

void refusal_send(const struct refusal *refusal, int socket)
{
    g_autofree char *body = g_strdup_printf("{\"error\":\"%s\"}", refusal->error);
    g_autofree char *reply = g_strdup_printf(
        "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: " HTTP_JSON "\r\nContent-Length: %zu\r\n\r\n%s",
        refusal->code, MHD_get_reason_phrase_for(refusal->code), strlen(body), body);

    send(socket, reply, strlen(reply), MSG_NOSIGNAL); /* fails only for a client that is not listening */
    shutdown(socket, SHUT_WR);
}
