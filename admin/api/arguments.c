#include "admin/api/arguments.h"

#include <inttypes.h>

#include "core/clock.h"
#include "core/decimal.h"
#include "core/tokens.h"

#define REFERENCE_MAX_BYTES 1024

const struct action_meaning actions[ACTION_COUNT] = {
    [ACTION_PAY] = { "pay", "paid", { "reference", "amount" } },
    [ACTION_CANCEL] = { "cancel", "cancelled", { NULL } },
    [ACTION_EXTEND] = { "extend", "pending", { "within" } },
    [ACTION_REFUND] = { "refund", "refunded", { "reference", "restock", "items" } },
};

static char *copy_of(struct span text)
{
    return g_strndup(text.bytes, text.length);
}

bool read_order_id(struct http_request *request, struct span text, int64_t *order_id)
{
    g_autofree char *digits = copy_of(text);
    bool is_number = strlen(digits) == text.length && text_to_count(digits, 0, INT64_MAX, order_id);

    if (!is_number)
        http_reply_error(request, 404, NO_SUCH_ORDER ": an order id is a number");
    return is_number;
}

bool read_count(struct http_request *request, const char *name, int64_t min, int64_t max, int64_t *count)
{
    g_autofree char *text = http_query(request, name);

    if (!text || text_to_count(text, min, max, count))
        return true;

    g_autofree char *fault = g_strdup_printf("%s must be a whole number from %" PRId64 " to %" PRId64, name, min, max);
    http_reply_error(request, 400, fault);
    return false;
}

static bool is_scalar(const struct token *value)
{
    return value->kind == TOKEN_STRING || value->kind == TOKEN_NUMBER;
}

static json_t *read_reference(const struct token *value)
{
    bool is_valid = is_scalar(value) && value->text.length > 0 && value->text.length <= REFERENCE_MAX_BYTES;

    return is_valid ? json_stringn(value->text.bytes, value->text.length) : NULL;
}

static json_t *read_amount(const struct token *value)
{
    char plain[DECIMAL_MAX_CHARS + 1];

    return is_scalar(value) && decimal_make_plain(value->text, plain) ? json_string(plain) : NULL;
}

static json_t *read_within(const struct token *value)
{
    g_autofree char *text = value->kind == TOKEN_STRING ? copy_of(value->text) : NULL;
    int64_t within_ms;

    if (!text || !duration_parse(text, &within_ms))
        return NULL;
    return json_sprintf("%" PRId64 " minutes %" PRId64 " ms", within_ms / 60000, within_ms % 60000);
}

static json_t *read_restock(const struct token *value)
{
    return value->kind == TOKEN_BOOLEAN ? json_boolean(span_equals(value->text, "true")) : NULL;
}

/* orderq.refund checks the items, so they go as they were written. */
static json_t *read_items(const struct token *value)
{
    return value->kind == TOKEN_ARRAY ? json_stringn(value->text.bytes, value->text.length) : NULL;
}

static const struct argument {
    const char *name;
    json_t *(*read)(const struct token *value); /* NULL if it breaks the rule */
    const char *rule;
} arguments[] = {
    { "reference", read_reference, "a string of 1 to " G_STRINGIFY(REFERENCE_MAX_BYTES) " bytes" },
    { "amount", read_amount, "a decimal, such as \"199.00\"" },
    { "within", read_within, "a duration with a unit, such as \"10m\", of at most ten years" },
    { "restock", read_restock, "true or false" },
    { "items", read_items, "a list" },
};

static char *add_argument(json_t *given, enum action action, const struct token *member)
{
    g_autofree char *name = copy_of(member->key);

    for (const struct argument *each = arguments; each < arguments + G_N_ELEMENTS(arguments); each++) {
        if (!g_str_equal(each->name, name) || !g_strv_contains(actions[action].arguments, name))
            continue;
        if (member->kind == TOKEN_NULL || json_object_set_new(given, name, each->read(member)) == 0)
            return NULL;
        return g_strdup_printf("%s must be %s", name, each->rule);
    }
    return g_strdup_printf("%s has no argument \"%s\"", actions[action].name, name);
}

/* Returns NULL, or the fault. */
static char *add_arguments(json_t *given, enum action action, struct span body)
{
    char *fault = NULL;
    const struct token *object = tokens_read(body, &fault);

    if (!object)
        return fault;
    if (object->kind != TOKEN_OBJECT)
        return g_strdup("the body must be a JSON object");
    FOR_EACH_CHILD (member, object) {
        fault = add_argument(given, action, member);
        if (fault)
            break;
    }
    return fault;
}

char *read_arguments(struct http_request *request, enum action action)
{
    struct span body = span_trim(http_body(request));
    g_autoptr(json_t) given = json_object();
    g_autofree char *fault = NULL;

    /* A browser that was once given the token, for /metrics say, would send it with any site's form. */
    if (*http_header(request, "Origin") && !http_body_is_json(request))
        fault = g_strdup("a browser must declare the body as application/json");
    else if (body.length > 0)
        fault = add_arguments(given, action, body);
    if (fault) {
        http_reply_error(request, 400, fault);
        return NULL;
    }
    return json_dumps(given, JSON_COMPACT);
}
