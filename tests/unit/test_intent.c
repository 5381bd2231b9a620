#include "tests/unit/unit.h"

#include "sale/reply.h"

#define WITH(members) "{\"id\":\"a\",\"user_id\":\"u\",\"goods_id\":\"g\"" members "}"

static struct intent parse(const char *json)
{
    struct intent intent;

    assert_null(intent_parse(&intent, span_of(json), INTENT_FROM_QUEUE));
    return intent;
}

static void integer_ids_are_exact(void **state)
{
    struct intent intent =
        parse("{\"id\":9007199254740993,\"user_id\":18446744073709551615,\"goods_id\":-99999999999999999999}");

    assert_string_equal(intent.id, "9007199254740993");
    assert_string_equal(intent.user_id, "18446744073709551615");
    assert_string_equal(intent.goods_id, "-99999999999999999999");
}

static void quantity_has_three_spellings(void **state)
{
    assert_int_equal(parse(WITH("")).quantity, 1);
    assert_int_equal(parse(WITH(",\"quantity\":2")).quantity, 2);
    assert_int_equal(parse(WITH(",\"quantity\":2.0")).quantity, 2);
    assert_int_equal(parse("\xef\xbb\xbf " WITH(",\"quantity\":\"2\"") "\r").quantity, 2);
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
        { WITH(",\"queued_at\":1"), "\"queued_at\" is stamped" },
        { WITH(",\"id\":\"b\""), "duplicate" },
        { WITH(",\"meta\":{\"a\":\"\\u0000\"}"), "NUL" },
        { "{\"id\":\"\\u0085\"}", "control characters" },
        { "{\"id\":\"\xff\"}", "UTF-8" },
        { "{\"id\":1.0}", "a string or an integer" },
        { "{\"user_id\":1,\"goods_id\":1}", "\"id\" is required" },
        { "[" WITH("") "]", "one JSON object on a line" },
        { "{", "one JSON object on a line" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct intent intent;
        g_autofree char *fault = intent_parse(&intent, span_of(cases[i][0]), INTENT_FROM_FILE);

        if (!fault || !strstr(fault, cases[i][1]))
            fail_msg("%s gave: %s", cases[i][0], fault ? fault : "no fault");
    }
}

static void an_id_cannot_fake_a_status(void **state)
{
    struct intent intent = parse("{\"id\":\"\\\\\\\",\\\"status\\\":\\\"accepted\",\"user_id\":1,\"goods_id\":1}");
    g_autoptr(GString) out = g_string_new(NULL);

    reply_append_json(out, &(struct reply){ STATUS_SOLD_OUT, .intent = &intent });
    g_autoptr(json_t) reply = json_loads(out->str, JSON_REJECT_DUPLICATES, NULL);
    assert_string_equal(json_string_value(json_object_get(reply, "id")), intent.id);
    assert_int_equal(reply_json_status(out->str), STATUS_SOLD_OUT);
}

static void a_reply_without_an_id_has_its_status(void **state)
{
    g_autoptr(GString) out = g_string_new(NULL);

    reply_append_json(out, &(struct reply){ STATUS_INVALID, &(struct intent){ 0 }, .error = "why" });
    assert_string_equal(out->str, "{\"status\":\"invalid\",\"error\":\"why\"}");
    assert_int_equal(reply_json_status(out->str), STATUS_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_ids_are_exact),      cmocka_unit_test(quantity_has_three_spellings),
        cmocka_unit_test(meta_keeps_its_bytes),       cmocka_unit_test(faults_name_their_cause),
        cmocka_unit_test(an_id_cannot_fake_a_status), cmocka_unit_test(a_reply_without_an_id_has_its_status),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
