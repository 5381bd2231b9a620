#include "sale/intent.h"

#include "core/clock.h"

#define ONE_OBJECT_A_LINE "send each intent as one JSON object on a line of its own (jq -c can convert)"
#define MAX_HUGE_INTEGERS 16

const char *id_fault(struct span id)
{
    if (id.length == 0 || id.length > ID_MAX_BYTES)
        return "must be 1 to " G_STRINGIFY(ID_MAX_BYTES) " bytes long";

    const char *at = id.bytes, *end = at + id.length;
    while (at < end && *at >= ' ' && *at <= '~')
        at++;
    for (; at < end; at = g_utf8_next_char(at)) {
        gunichar character = *at ? g_utf8_get_char_validated(at, end - at) : 0;
        if (!g_unichar_validate(character))
            return "must be valid UTF-8";
        if (g_unichar_iscntrl(character))
            return "must not contain control characters";
    }
    return NULL;
}

static const char *read_id(const json_t *value, char id[ID_MAX_BYTES + 1])
{
    if (json_is_integer(value)) {
        snprintf(id, ID_MAX_BYTES + 1, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        return NULL;
    }
    if (!json_is_string(value))
        return "must be a string or an integer";

    struct span text = { json_string_value(value), json_string_length(value) };
    const char *fault = id_fault(text);
    if (!fault)
        memcpy(id, text.bytes, text.length + 1);
    return fault;
}

static bool read_whole_number(const json_t *value, int64_t min, int64_t max, int64_t *whole)
{
    if (json_is_string(value))
        return text_to_count(json_string_value(value), min, max, whole);

    double number = json_number_value(value);
    if (!json_is_number(value) || number < (double)min || number > (double)max)
        return false;
    *whole = (int64_t)number;
    return (double)*whole == number;
}

/* Finds the text of the only object that a valid intent can have inside it, and returns how deep the intent nests. */
static int find_meta(struct span json, struct span *meta)
{
    int depth = 0, deepest = 0;
    bool in_string = false;

    for (const char *at = json.bytes, *end = at + json.length; at < end; at++) {
        if (in_string) {
            in_string = *at != '"';
            at += *at == '\\';
        } else if (*at == '"') {
            in_string = true;
        } else if (*at == '{' || *at == '[') {
            if (++depth == 2)
                meta->bytes = at;
            deepest = MAX(deepest, depth);
        } else if ((*at == '}' || *at == ']') && depth-- == 2) {
            meta->length = at + 1 - meta->bytes;
        }
    }
    return deepest;
}

static const char *read_meta(const json_t *value, struct span json, struct span *meta)
{
    if (json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0))
        return NULL;
    if (!json_is_object(value))
        return "must be an object";
    if (find_meta(json, meta) > INTENT_MAX_DEPTH)
        return "is nested more than " G_STRINGIFY(INTENT_MAX_DEPTH) " levels deep";
    return NULL;
}

static const char *read_field(struct intent *intent, const char *name, const json_t *value, struct span json,
                              enum intent_source source)
{
    if (g_str_equal(name, "id"))
        return read_id(value, intent->id);
    if (g_str_equal(name, "user_id"))
        return read_id(value, intent->user_id);
    if (g_str_equal(name, "goods_id"))
        return read_id(value, intent->goods_id);
    if (g_str_equal(name, "meta"))
        return read_meta(value, json, &intent->meta);
    if (g_str_equal(name, "quantity")) {
        bool valid = read_whole_number(value, 1, QUANTITY_MAX, &intent->quantity);
        return valid ? NULL : "must be a whole number from 1 to 1,000,000";
    }
    if (!g_str_equal(name, "queued_at"))
        return "is an unknown field; an intent has id, user_id, goods_id, quantity and meta";
    if (source != INTENT_FROM_QUEUE)
        return "is stamped by the producer; leave it out";
    return read_whole_number(value, 0, MAX_UNIX_MS, &intent->queued_at_ms) ? NULL : "must be whole Unix milliseconds";
}

static char *read_fields(struct intent *intent, json_t *object, struct span json, enum intent_source source)
{
    char *first_fault = NULL;
    const char *name;
    json_t *value;

    /* Read on past a fault, so that the reply can carry the id. */
    json_object_foreach (object, name, value) {
        const char *fault = read_field(intent, name, value, json, source);
        if (fault && !first_fault)
            first_fault = g_strdup_printf("\"%.64s\" %s", name, fault);
    }
    if (first_fault)
        return first_fault;
    if (!*intent->user_id)
        return g_strdup("\"user_id\" is required");
    if (!*intent->goods_id)
        return g_strdup("\"goods_id\" is required");
    if (!*intent->id && source != INTENT_FROM_REQUEST)
        return g_strdup("\"id\" is required, so that sending the intent again is safe");
    return NULL;
}

/* jansson stops at an integer beyond 64 signed bits, such as an unsigned snowflake id. Quoted, it is exact. */
static json_t *load_exactly(struct span json, json_error_t *error)
{
    g_autoptr(GString) quoted = NULL;

    for (int huge_integers = 0;; huge_integers++) {
        json_t *root = json_loadb(json.bytes, json.length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, error);
        if (root || json_error_code(error) != json_error_numeric_overflow || !strstr(error->text, "integer") ||
            huge_integers == MAX_HUGE_INTEGERS)
            return root;

        int start = error->position;
        while (start > 0 && (g_ascii_isdigit(json.bytes[start - 1]) || json.bytes[start - 1] == '-'))
            start--;
        if (!quoted)
            quoted = g_string_new_len(json.bytes, (gssize)json.length);
        g_string_insert_c(quoted, error->position, '"');
        g_string_insert_c(quoted, start, '"');
        json = (struct span){ quoted->str, quoted->len };
    }
}

static char *explain_syntax(const json_error_t *error)
{
    if (json_error_code(error) == json_error_stack_overflow)
        return g_strdup("the intent is nested more than " G_STRINGIFY(INTENT_MAX_DEPTH) " levels deep");
    if (json_error_code(error) == json_error_null_character)
        return g_strdup("text must not contain NUL (\\u0000)");
    if (json_error_code(error) == json_error_invalid_utf8)
        return g_strdup_printf("not valid UTF-8: %s", error->text);
    if (json_error_code(error) == json_error_premature_end_of_input ||
        json_error_code(error) == json_error_end_of_input_expected)
        return g_strdup_printf("not valid JSON: %s; " ONE_OBJECT_A_LINE, error->text);
    return g_strdup_printf("not valid JSON: %s", error->text);
}

char *intent_parse(struct intent *intent, struct span json, enum intent_source source)
{
    json_error_t error;

    intent->id[0] = intent->user_id[0] = intent->goods_id[0] = '\0';
    intent->quantity = 1;
    intent->queued_at_ms = NO_STAMP;
    intent->meta = (struct span){ 0 };

    json = span_trim(json);
    if (json.length == 0)
        return g_strdup("the intent is empty");
    if (json.bytes[0] == '[')
        return g_strdup("an intent is a JSON object, not an array; " ONE_OBJECT_A_LINE);
    if (json.length > (source == INTENT_FROM_QUEUE ? QUEUED_INTENT_MAX_BYTES : INTENT_MAX_BYTES))
        return g_strdup(INTENT_TOO_LARGE);
    if (memchr(json.bytes, '\0', json.length))
        return g_strdup("the intent contains a NUL byte; it must be UTF-8 text");

    g_autoptr(json_t) root = load_exactly(json, &error);
    if (!root)
        return explain_syntax(&error);
    if (!json_is_object(root))
        return g_strdup("an intent must be a JSON object");
    return read_fields(intent, root, json, source);
}

bool intent_same_purchase(const struct intent *a, const struct intent *b)
{
    return a->quantity == b->quantity && g_str_equal(a->user_id, b->user_id) && g_str_equal(a->goods_id, b->goods_id);
}
