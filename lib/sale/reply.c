#include "sale/reply.h"

#define STATUS_MEMBER "\"status\":\""

const struct status_meaning statuses[STATUS_COUNT] = {
    [STATUS_ACCEPTED] = { "accepted", 200, EXIT_DONE },
    [STATUS_SOLD_OUT] = { "sold_out", 409, EXIT_REFUSED },
    [STATUS_LIMIT_REACHED] = { "limit_reached", 409, EXIT_REFUSED },
    [STATUS_NOT_ON_SALE] = { "not_on_sale", 409, EXIT_REFUSED },
    [STATUS_UNKNOWN_GOODS] = { "unknown_goods", 409, EXIT_REFUSED },
    [STATUS_QUEUED] = { "queued", 202, EXIT_DONE },
    [STATUS_CONFLICT] = { "conflict", 422, EXIT_REFUSED },
    [STATUS_INVALID] = { "invalid", 400, EXIT_BAD_INPUT },
    [STATUS_BUSY] = { "busy", 503, EXIT_UNAVAILABLE },
    [STATUS_UNAVAILABLE] = { "unavailable", 503, EXIT_UNAVAILABLE },
    [STATUS_NOT_FOUND] = { "not_found", 404, EXIT_REFUSED },
};

enum status status_named(struct span name)
{
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (strncmp(statuses[status].name, name.bytes, name.length) == 0 && !statuses[status].name[name.length])
            return status;
    }
    return STATUS_UNAVAILABLE;
}

/* An id cannot fake the member, because its own quotes are escaped. */
enum status reply_json_status(const char *json)
{
    const char *member = strstr(json, STATUS_MEMBER);
    const char *name = member ? member + strlen(STATUS_MEMBER) : "";

    return status_named((struct span){ name, strcspn(name, "\"") });
}

static inline void append_text_member(GString *out, const char *prefix, const char *text)
{
    if (text) {
        text_append(out, prefix);
        text_append_json(out, text);
    }
}

static inline void append_number_member(GString *out, const char *prefix, int64_t number)
{
    if (number) {
        text_append(out, prefix);
        text_append_integer(out, number);
    }
}

void reply_append_purchase(GString *out, const struct intent *intent)
{
    append_text_member(out, ",\"user_id\":", intent->user_id);
    append_text_member(out, ",\"goods_id\":", intent->goods_id);
    append_number_member(out, ",\"quantity\":", intent->quantity);
}

void reply_append_json(GString *out, const struct reply *reply)
{
    if (reply->stored) {
        text_append(out, reply->stored);
        return;
    }
    append_text_member(out, "{\"id\":", *reply->intent->id ? reply->intent->id : NULL);
    text_append(out, *reply->intent->id ? "," STATUS_MEMBER : "{" STATUS_MEMBER);
    text_append(out, statuses[reply->status].name);
    g_string_append_c(out, '"');

    if (reply->status < DECISION_STATUS_COUNT)
        reply_append_purchase(out, reply->intent);
    append_number_member(out, ",\"position\":", reply->position);
    append_number_member(out, ",\"order_id\":", reply->order_id);
    append_text_member(out, ",\"price\":", reply->price);
    append_text_member(out, ",\"expires_at\":", reply->expires_at);
    if (reply->error) {
        g_autofree char *printable = text_printable(span_of(reply->error));
        append_text_member(out, ",\"error\":", printable);
    }
    append_number_member(out, ",\"line\":", reply->line);
    g_string_append_c(out, '}');
}
