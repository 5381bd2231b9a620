/* Whatever the entry, its reply is valid JSON with the same id and purchase, and its meta is the object that was sent.
 */
#include "tests/fuzz/fuzz.h"

#include "sale/reply.h"

static json_t *load(struct span json)
{
    return json_loadb(json.bytes, json.length, JSON_DECODE_INT_AS_REAL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span entry = { (const char *)data, size };
    struct intent intent, decided;
    g_autofree char *fault = intent_parse(&intent, entry, INTENT_FROM_QUEUE);
    g_autoptr(GString) out = g_string_new(NULL);

    reply_append_json(out, &(struct reply){ fault ? STATUS_INVALID : STATUS_SOLD_OUT, &intent, .error = fault });
    g_autoptr(json_t) reply = load(span_of(out->str));
    g_assert(reply && reply_parse(span_of(out->str), &decided).status == (fault ? STATUS_INVALID : STATUS_SOLD_OUT));
    g_assert(fault || is_same_purchase(&intent, &decided));
    g_assert(!*intent.id || g_str_equal(json_string_value(json_object_get(reply, "id")), intent.id));

    g_autoptr(json_t) whole = !fault && intent.meta.length ? load(span_trim(entry)) : NULL;
    g_autoptr(json_t) meta = whole ? load(intent.meta) : NULL;
    g_assert(!whole || json_equal(meta, json_object_get(whole, "meta")));
    intent_clear(&intent);
    intent_clear(&decided);
    return 0;
}
