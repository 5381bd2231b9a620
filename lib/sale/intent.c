#include "sale/intent.h"

#include <stdlib.h>

#include "core/clock.h"
#include "core/decimal.h"

#define EARLIEST_STAMP_MS INT64_C(1577836800000) /* 2020. Anything less is in another unit, or no time at all. */
#define UP_TO_QUANTITY_MAX "1,000,000"

/* An intent as far as it is read. Its text is borrowed from the tokens. */
struct draft {
    enum intent_source source;
    struct intent *intent;
    struct span id, user_id;
    const struct token *basket;
    const char *plain_field; /* one that was given, and that has no place beside `basket` */
    int item_count;
    struct draft_item {
        struct span goods_id;
        int64_t quantity;
        char max_price[DECIMAL_MAX_CHARS + 1];
    } * items;
};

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

static bool is_integer(const struct token *value)
{
    size_t length = value->kind == TOKEN_NUMBER && value->text.bytes[0] == '-';

    while (length < value->text.length && g_ascii_isdigit(value->text.bytes[length]))
        length++;
    return value->kind == TOKEN_NUMBER && length == value->text.length;
}

static const char *read_id(const struct token *value, struct span *id)
{
    const char *fault =
        value->kind == TOKEN_STRING || is_integer(value) ? id_fault(value->text) : "must be a string or an integer";

    if (!fault)
        *id = value->text;
    return fault;
}

static bool read_amount(const struct token *value, char plain[DECIMAL_MAX_CHARS + 1])
{
    return (value->kind == TOKEN_NUMBER || value->kind == TOKEN_STRING) && decimal_make_plain(value->text, plain);
}

/* A number may end in .0, but a string not: "1.000" could be a thousand. */
static bool read_whole_number(const struct token *value, int64_t min, int64_t max, int64_t *whole)
{
    char plain[DECIMAL_MAX_CHARS + 1], *rest;

    if (!read_amount(value, plain))
        return false;
    int64_t number = strtoll(plain, &rest, 10);
    if (number < min || number > max || (value->kind == TOKEN_STRING ? *rest : rest[strspn(rest, ".0")]))
        return false;
    *whole = number;
    return true;
}

static const char *read_meta(const struct token *value, struct span *meta)
{
    int64_t zeros = 0;

    if (value->kind == TOKEN_ARRAY && value->inner_count == 0)
        return NULL; /* how PHP writes an empty object */
    if (value->kind != TOKEN_OBJECT)
        return "must be an object";
    for (const struct token *inner = value + 1; inner <= value + value->inner_count; inner++)
        zeros += inner->kind == TOKEN_NUMBER ? abs(decimal_exponent(inner->text)) : 0;
    if (zeros > INTENT_MAX_BYTES)
        return "overflows numeric limits: written without exponents, as they are stored, its numbers pass 16 KiB";
    *meta = value->text;
    return NULL;
}

static const char UNKNOWN_IN_ITEM[] = "is an unknown field; an item has goods_id, quantity and max_price";

static const char *read_item_field(struct draft_item *item, const struct token *field)
{
    bool is_left_out = field->kind == TOKEN_NULL;

    if (span_equals(field->key, "goods_id"))
        return is_left_out ? NULL : read_id(field, &item->goods_id);
    if (span_equals(field->key, "quantity"))
        return is_left_out || read_whole_number(field, 1, QUANTITY_MAX, &item->quantity)
                   ? NULL
                   : "must be a whole number from 1 to " UP_TO_QUANTITY_MAX;
    if (span_equals(field->key, "max_price"))
        return is_left_out || read_amount(field, item->max_price) ? NULL
                                                                  : "must be an amount of 0 or more, such as 80.00";
    return UNKNOWN_IN_ITEM;
}

static const char *read_field(struct draft *draft, const struct token *field)
{
    bool is_left_out = field->kind == TOKEN_NULL;

    if (span_equals(field->key, "id"))
        return is_left_out ? NULL : read_id(field, &draft->id);
    if (span_equals(field->key, "user_id"))
        return read_id(field, &draft->user_id);
    if (span_equals(field->key, "meta"))
        return is_left_out ? NULL : read_meta(field, &draft->intent->meta);
    if (span_equals(field->key, "items")) {
        draft->basket = is_left_out ? NULL : field;
        return NULL;
    }
    if (span_equals(field->key, "queued_at")) {
        if (is_left_out || draft->source != INTENT_FROM_QUEUE)
            return is_left_out ? NULL : "is stamped by the producer; leave it out";
        return read_whole_number(field, EARLIEST_STAMP_MS, MAX_UNIX_MS, &draft->intent->queued_at_ms)
                   ? NULL
                   : "must be whole Unix milliseconds (not seconds), from 2020 on";
    }

    const char *fault = read_item_field(draft->items, field);
    if (fault == UNKNOWN_IN_ITEM)
        return draft->source == INTENT_FROM_REPLY
                   ? NULL
                   : "is an unknown field; an intent has id, user_id, meta, and either items or goods_id, quantity and "
                     "max_price";
    if (!is_left_out && draft->source != INTENT_FROM_REPLY)
        draft->plain_field = span_equals(field->key, "goods_id")   ? "goods_id"
                             : span_equals(field->key, "quantity") ? "quantity"
                                                                   : "max_price";
    return fault;
}

static char *explain(const char *place, const struct token *field, const char *fault)
{
    return g_strdup_printf("%s\"%.*s\" %s", place, (int)MIN(field->key.length, 64), field->key.bytes, fault);
}

static void begin_item(struct draft_item *item)
{
    item->goods_id = span_of("");
    item->quantity = 1;
    item->max_price[0] = '\0';
}

/* Adds the draft's next item to an earlier one for the same goods, or else moves it to its place among them. */
static bool sort_in(struct draft *draft)
{
    struct draft_item item = draft->items[draft->item_count], *place = draft->items, *end = place + draft->item_count;

    while (place < end && span_compare(place->goods_id, item.goods_id) < 0)
        place++;
    if (place == end || span_compare(place->goods_id, item.goods_id) > 0) {
        memmove(place + 1, place, (end - place) * sizeof item);
        *place = item;
        draft->item_count++;
        return true;
    }
    if (*item.max_price && (!*place->max_price || decimal_compare(item.max_price, place->max_price) < 0))
        memcpy(place->max_price, item.max_price, sizeof item.max_price);
    return (place->quantity += item.quantity) <= QUANTITY_MAX;
}

static char *read_item(struct draft *draft, const struct token *object, int number)
{
    struct draft_item *item = &draft->items[draft->item_count];

    if (object->kind != TOKEN_OBJECT)
        return g_strdup_printf("item %d must be an object, such as {\"goods_id\":\"phone\",\"quantity\":2}", number);
    begin_item(item);
    FOR_EACH_CHILD (field, object) {
        const char *fault = read_item_field(item, field);

        if (fault && draft->source != INTENT_FROM_REPLY) {
            g_autofree char *place = g_strdup_printf("item %d: ", number);
            return explain(place, field, fault);
        }
    }
    if (!item->goods_id.length)
        return g_strdup_printf("item %d: \"goods_id\" is required", number);
    if (!sort_in(draft))
        return g_strdup_printf("item %d: \"quantity\" brings the sum for its goods past " UP_TO_QUANTITY_MAX, number);
    return NULL;
}

static char *read_basket(struct draft *draft)
{
    char *fault = NULL;
    int count = 0, number = 0;

    if (draft->plain_field)
        return g_strdup_printf("\"%s\" cannot stand beside \"items\"; put it in an item", draft->plain_field);
    FOR_EACH_CHILD (object, draft->basket)
        count++;
    if (draft->basket->kind != TOKEN_ARRAY || count == 0 || count > BASKET_MAX_ITEMS)
        return g_strdup("\"items\" must be a list of 1 to " G_STRINGIFY(BASKET_MAX_ITEMS) " items");
    FOR_EACH_CHILD (object, draft->basket)
        fault = fault ? fault : read_item(draft, object, ++number);
    return fault;
}

static char *read_draft(struct draft *draft, const struct token *object)
{
    char *first_fault = NULL;

    /* Read on past a fault, so that the reply can carry the id. */
    begin_item(draft->items);
    FOR_EACH_CHILD (field, object) {
        const char *fault = read_field(draft, field);

        draft->intent->has_nulls |= field->kind == TOKEN_NULL;
        if (fault && !first_fault)
            first_fault = explain("", field, fault);
    }
    if (first_fault)
        return first_fault;
    if (!draft->user_id.length)
        return g_strdup("\"user_id\" is required");
    if (!draft->basket && !draft->items->goods_id.length)
        return g_strdup("\"goods_id\" is required, or \"items\"");
    if (!draft->id.length && draft->source != INTENT_FROM_REQUEST)
        return g_strdup("\"id\" is required, so that sending the intent again is safe");
    draft->item_count = !draft->basket;
    return draft->basket ? read_basket(draft) : NULL;
}

static const char *put(char **room, struct span text)
{
    char *copy = *room;

    *room = mempcpy(copy, text.bytes, text.length);
    *(*room)++ = '\0';
    return copy;
}

static void copy_draft(struct intent *intent, const struct draft *draft)
{
    size_t text_bytes = draft->id.length + draft->user_id.length + 2;

    for (int i = 0; i < draft->item_count; i++)
        text_bytes += draft->items[i].goods_id.length + strlen(draft->items[i].max_price) + 2;
    intent->items = g_malloc(draft->item_count * sizeof *intent->items + text_bytes);
    intent->item_count = draft->item_count;
    intent->is_basket = draft->basket != NULL;

    char *room = (char *)(intent->items + draft->item_count);
    intent->id = put(&room, draft->id);
    intent->user_id = put(&room, draft->user_id);
    for (int i = 0; i < draft->item_count; i++) {
        const struct draft_item *item = &draft->items[i];

        intent->items[i] = (struct item){ .goods_id = put(&room, item->goods_id), .quantity = item->quantity };
        intent->items[i].max_price = *item->max_price ? put(&room, span_of(item->max_price)) : NULL;
    }
}

static const struct intent blank_intent = { .id = "", .user_id = "", .queued_at_ms = NO_STAMP };

char *intent_read(struct intent *intent, const struct token *object, enum intent_source source)
{
    struct draft_item items[BASKET_MAX_ITEMS];
    struct draft draft = { source, intent, span_of(""), span_of(""), .items = items };

    *intent = blank_intent;
    if (object->kind != TOKEN_OBJECT)
        return g_strdup("an intent must be a JSON object");
    char *fault = read_draft(&draft, object);
    copy_draft(intent, &draft);
    return fault;
}

char *intent_parse(struct intent *intent, struct span json, enum intent_source source)
{
    char *fault;

    *intent = blank_intent;
    json = span_trim(json);
    if (json.length == 0)
        return g_strdup("the intent is empty");
    if (json.bytes[0] == '[')
        return g_strdup("an intent is a JSON object, not an array; send each on a line of its own (jq -c '.[]')");
    if (json.length > (source == INTENT_FROM_QUEUE ? QUEUED_INTENT_MAX_BYTES : INTENT_MAX_BYTES))
        return g_strdup(INTENT_TOO_LARGE);

    const struct token *root = tokens_read(json, &fault);
    return root ? intent_read(intent, root, source) : fault;
}

void intent_init_id(struct intent *intent, struct span id)
{
    *intent = blank_intent;
    copy_draft(intent, &(struct draft){ .id = id, .user_id = span_of("") });
}

void intent_clear(struct intent *intent)
{
    g_free(intent->items);
    *intent = blank_intent;
}

char *item_option_split(const char *option, const char **quantity)
{
    const char *equals = strrchr(option, '=');

    *quantity = equals ? equals + 1 : NULL;
    return g_strndup(option, equals ? (size_t)(equals - option) : strlen(option));
}
