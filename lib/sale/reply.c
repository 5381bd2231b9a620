#include "sale/reply.h"

const struct status_meaning statuses[STATUS_COUNT] = {
    [STATUS_ACCEPTED] = { "accepted", 200, EXIT_DONE },
    [STATUS_ENTERED] = { "entered", 202, EXIT_DONE },
    [STATUS_STANDBY] = { "standby", 202, EXIT_DONE },
    [STATUS_WITHDRAWN] = { "withdrawn", 409, EXIT_REFUSED },
    [STATUS_SOLD_OUT] = { "sold_out", 409, EXIT_REFUSED },
    [STATUS_LIMIT_REACHED] = { "limit_reached", 409, EXIT_REFUSED },
    [STATUS_NOT_ON_SALE] = { "not_on_sale", 409, EXIT_REFUSED },
    [STATUS_PRICE_CHANGED] = { "price_changed", 409, EXIT_REFUSED },
    [STATUS_MIXED_CURRENCIES] = { "mixed_currencies", 409, EXIT_REFUSED },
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
        if (span_equals(name, statuses[status].name))
            return status;
    }
    return STATUS_UNAVAILABLE;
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

static void append_item(GString *out, const struct item *item)
{
    append_text_member(out, "\"goods_id\":", item->goods_id);
    append_number_member(out, ",\"quantity\":", item->quantity);
}

static void append_basket(GString *out, const struct intent *intent, bool with_prices)
{
    FOR_EACH_ITEM (item, intent) {
        text_append(out, item == intent->items ? ",\"items\":[{" : "},{");
        append_item(out, item);
        append_text_member(out, ",\"price\":", with_prices ? item->price : NULL);
    }
    text_append(out, "}]");
}

/* Redis keeps these for the ids that wait, so their spelling must not change. */
void fingerprint_append(GString *out, const struct intent *intent)
{
    append_text_member(out, ",\"user_id\":", intent->user_id);
    if (intent->is_basket)
        append_basket(out, intent, false);
    else
        append_item(g_string_append_c(out, ','), intent->items);
}

bool is_same_purchase(const struct intent *a, const struct intent *b)
{
    g_autoptr(GString) both = g_string_sized_new(4 * ID_MAX_BYTES);

    fingerprint_append(both, a);
    size_t length = both->len;
    fingerprint_append(both, b);
    return both->len == 2 * length && memcmp(both->str, both->str + length, length) == 0;
}

void reply_append_details(GString *out, const struct reply *reply)
{
    if (reply->status < DECISION_STATUS_COUNT && reply->intent->is_basket) {
        append_text_member(out, ",\"goods_id\":", reply->goods_id);
        append_basket(out, reply->intent, reply->status == STATUS_ACCEPTED);
    }
    append_text_member(out, ",\"group\":", reply->group);
    append_number_member(out, ",\"position\":", reply->position);
    if (reply->error) {
        g_autofree char *printable = text_printable(span_of(reply->error));
        append_text_member(out, ",\"error\":", printable);
    }
}

static void append_decision(GString *out, const struct reply *reply)
{
    const struct intent *intent = reply->intent;

    append_text_member(out, ",\"user_id\":", intent->user_id);
    if (!intent->is_basket)
        append_item(g_string_append_c(out, ','), intent->items);
    if (reply->status == STATUS_ACCEPTED) {
        append_number_member(out, ",\"order_id\":", reply->order_id);
        append_text_member(out, ",\"price\":", intent->is_basket ? NULL : intent->items->price);
        append_text_member(out, ",\"total\":", reply->total);
        append_text_member(out, ",\"currency\":", reply->currency);
        append_text_member(out, ",\"expires_at\":", reply->expires_at);
    }
}

void reply_append_json(GString *out, const struct reply *reply)
{
    if (reply->stored) {
        text_append(out, reply->stored);
        return;
    }
    append_text_member(out, "{\"id\":", *reply->intent->id ? reply->intent->id : NULL);
    text_append(out, *reply->intent->id ? ",\"status\":\"" : "{\"status\":\"");
    text_append(out, statuses[reply->status].name);
    g_string_append_c(out, '"');

    if (reply->status < DECISION_STATUS_COUNT)
        append_decision(out, reply);
    reply_append_details(out, reply);
    append_number_member(out, ",\"line\":", reply->line);
    g_string_append_c(out, '}');
}

struct reply reply_parse(struct span json, struct intent *decided)
{
    g_autofree char *fault = NULL;
    const struct token *object = tokens_read(json, &fault);
    const struct token *status = object ? token_member(object, "status") : NULL;
    struct reply reply = { .status = status ? status_named(status->text) : STATUS_UNAVAILABLE };

    *decided = (struct intent){ 0 };
    if (reply.status >= DECISION_STATUS_COUNT)
        return reply;
    fault = intent_read(decided, object, INTENT_FROM_REPLY);
    if (fault)
        return (struct reply){ .status = STATUS_UNAVAILABLE };

    const struct token *order_id = token_member(object, "order_id");
    reply.order_id = order_id ? g_ascii_strtoll(order_id->text.bytes, NULL, 10) : 0;
    reply.intent = decided;
    return reply;
}
