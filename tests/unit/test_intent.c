#include "tests/unit/unit.h"

#include "core/decimal.h"
#include "sale/reply.h"

#define WITH(members) "{\"id\":\"a\",\"user_id\":\"u\",\"goods_id\":\"g\"" members "}"

#define BASKET(items) "{\"id\":\"a\",\"user_id\":\"u\",\"items\":[" items "]}"

/* It lasts until the next but one. */
static struct intent parse(const char *json)
{
    static struct intent intents[2];
    static int count;
    struct intent *intent = &intents[count++ % 2];

    intent_clear(intent);
    assert_null(intent_parse(intent, span_of(json), INTENT_FROM_QUEUE));
    return *intent;
}

static enum status status_of(const GString *reply)
{
    struct intent decided;
    enum status status = reply_parse((struct span){ reply->str, reply->len }, &decided).status;

    intent_clear(&decided);
    return status;
}

static void integer_ids_are_exact(void **state)
{
    struct intent intent =
        parse("{\"id\":9007199254740993,\"user_id\":18446744073709551615,\"goods_id\":-99999999999999999999}");

    assert_string_equal(intent.id, "9007199254740993");
    assert_string_equal(intent.user_id, "18446744073709551615");
    assert_string_equal(intent.items->goods_id, "-99999999999999999999");
}

static void quantity_has_three_spellings(void **state)
{
    assert_int_equal(parse(WITH("")).items->quantity, 1);
    assert_int_equal(parse(WITH(",\"quantity\":2")).items->quantity, 2);
    assert_int_equal(parse(WITH(",\"quantity\":2.0")).items->quantity, 2);
    assert_int_equal(parse("\xef\xbb\xbf " WITH(",\"quantity\":\"2\"") "\r").items->quantity, 2);
}

static void meta_keeps_its_bytes(void **state)
{
    const char *meta = "{\"price\": 19.99, \"note\":\"}\\\\\\\"{\", \"list\":[{},123456789012345678901234567890]}";
    g_autofree char *json = g_strdup_printf("{\"id\":\"{[\",\"meta\":%s,\"user_id\":\"}\",\"goods_id\":1}", meta);
    struct intent intent = parse(json);

    assert_int_equal(intent.meta.length, strlen(meta));
    assert_memory_equal(intent.meta.bytes, meta, strlen(meta));
    assert_int_equal(parse(WITH(",\"meta\":[]")).meta.length, 0);
    assert_int_equal(parse(WITH(",\"meta\":null")).meta.length, 0);
}

static void faults_name_their_cause(void **state)
{
    static const char *const cases[][2] = {
        { WITH(",\"qty\":2"), "\"qty\" is an unknown field" },
        { WITH(",\"quantity\":0"), "\"quantity\" must" },
        { WITH(",\"quantity\":1.5"), "\"quantity\" must" },
        { WITH(",\"quantity\":1000001"), "\"quantity\" must" },
        { WITH(",\"quantity\":true"), "\"quantity\" must" },
        { WITH(",\"meta\":[1]"), "\"meta\" must" },
        { WITH(",\"queued_at\":1800000000000"), "\"queued_at\" is stamped" },
        { WITH(",\"id\":\"b\""), "duplicate" },
        { WITH(",\"meta\":{\"a\":\"\\u0000\"}"), "NUL" },
        { "{\"id\":\"\\u0085\"}", "control characters" },
        { "{\"id\":\"\xff\"}", "UTF-8" },
        { "{\"id\":1.0}", "a string or an integer" },
        { "{\"user_id\":1,\"goods_id\":1}", "\"id\" is required" },
        { "[" WITH("") "]", "on a line of its own" },
        { WITH(",\"quantity\":\"1.000\""), "\"quantity\" must" },
        { WITH(",\"max_price\":-1"), "\"max_price\" must" },
        { WITH(",\"max_price\":\"1,5\""), "\"max_price\" must" },
        { WITH(",\"max_price\":1e999"), "\"max_price\" must" },
        { WITH(",\"meta\":{\"a\":[1e-9000,1E+9000]}"), "16 KiB" },
        { WITH(",\"meta\":{\"a\":1,\"\\u0061\":2}"), "duplicate key \"a\"" },
        { WITH(",\"meta\":{\"a\":\"\\udc00\"}"), "Unicode" },
        { WITH(",\"items\":[{\"goods_id\":1}]"), "\"goods_id\" cannot stand beside" },
        { BASKET(""), "1 to 50" },
        { BASKET("7"), "item 1 must be an object" },
        { BASKET("{\"goods_id\":1},{\"quantity\":1}"), "item 2: \"goods_id\" is required" },
        { BASKET("{\"goods_id\":1},{\"goods_id\":2,\"qty\":1}"), "item 2: \"qty\" is an unknown field" },
        { BASKET("{\"goods_id\":1,\"quantity\":1000000},{\"goods_id\":1}"), "item 2: \"quantity\" brings the sum" },
        { "{", "one JSON object on a line" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct intent intent;
        g_autofree char *fault = intent_parse(&intent, span_of(cases[i][0]), INTENT_FROM_FILE);

        if (!fault || !strstr(fault, cases[i][1]))
            fail_msg("%s gave: %s", cases[i][0], fault ? fault : "no fault");
        intent_clear(&intent);
    }
}

static void items_are_summed_and_sorted_with_the_lowest_max_price(void **state)
{
    struct intent basket =
        parse(BASKET("{\"goods_id\":\"b\",\"max_price\":10},{\"goods_id\":\"a\",\"quantity\":null},"
                     "{\"goods_id\":\"b\",\"quantity\":2,\"max_price\":\"9.50\"},{\"goods_id\":\"b\"}"));

    assert_int_equal(basket.item_count, 2);
    assert_string_equal(basket.items[0].goods_id, "a");
    assert_null(basket.items[0].max_price);
    assert_int_equal(basket.items[1].quantity, 4);
    assert_string_equal(basket.items[1].max_price, "9.50");
}

static bool is_repeat(const char *first, const char *second)
{
    struct intent a = parse(first), b = parse(second);

    return is_same_purchase(&a, &b);
}

static void a_repeat_has_the_same_form_goods_and_quantities(void **state)
{
    assert_true(is_repeat(BASKET("{\"goods_id\":1},{\"goods_id\":2}"),
                          BASKET("{\"goods_id\":2,\"max_price\":5},{\"goods_id\":\"1\"}")));
    assert_false(is_repeat(BASKET("{\"goods_id\":1}"), BASKET("{\"goods_id\":1},{\"goods_id\":2}")));
    assert_false(is_repeat(BASKET("{\"goods_id\":\"g\"}"), WITH("")));
    assert_false(is_repeat(WITH(",\"quantity\":10"), WITH("")));
}

static void amounts_are_exact(void **state)
{
    static const char *const spellings[][2] = { { "8.0E1", "80" },
                                                { "1e-3", "0.001" },
                                                { "12.5e+3", "12500" },
                                                { "0.1000000000000000000001", "0.1000000000000000000001" } };
    char plain[DECIMAL_MAX_CHARS + 1];

    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        assert_true(decimal_make_plain(span_of(spellings[i][0]), plain));
        assert_string_equal(plain, spellings[i][1]);
    }
    assert_int_equal(decimal_compare("080.00", "80"), 0);
    assert_true(decimal_compare("9.99", "10") < 0);
    assert_true(decimal_compare("0.1000000000000000000001", "0.1") > 0);
    assert_true(decimal_compare("0", "0.01") < 0);
}

static void an_id_cannot_fake_a_status(void **state)
{
    struct intent intent = parse("{\"id\":\"\\\\\\\",\\\"status\\\":\\\"accepted\",\"user_id\":1,\"goods_id\":1}");
    g_autoptr(GString) out = g_string_new(NULL);

    reply_append_json(out, &(struct reply){ STATUS_SOLD_OUT, .intent = &intent });
    g_autoptr(json_t) reply = json_loads(out->str, JSON_REJECT_DUPLICATES, NULL);
    assert_string_equal(json_string_value(json_object_get(reply, "id")), intent.id);
    assert_int_equal(status_of(out), STATUS_SOLD_OUT);
}

static void a_reply_without_an_id_has_its_status(void **state)
{
    g_autoptr(GString) out = g_string_new(NULL);

    reply_append_json(out, &(struct reply){ STATUS_INVALID, &(struct intent){ .id = "" }, .error = "why" });
    assert_string_equal(out->str, "{\"status\":\"invalid\",\"error\":\"why\"}");
    assert_int_equal(status_of(out), STATUS_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_ids_are_exact),
        cmocka_unit_test(quantity_has_three_spellings),
        cmocka_unit_test(meta_keeps_its_bytes),
        cmocka_unit_test(faults_name_their_cause),
        cmocka_unit_test(an_id_cannot_fake_a_status),
        cmocka_unit_test(a_reply_without_an_id_has_its_status),
        cmocka_unit_test(items_are_summed_and_sorted_with_the_lowest_max_price),
        cmocka_unit_test(a_repeat_has_the_same_form_goods_and_quantities),
        cmocka_unit_test(amounts_are_exact),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
