#include "tests/unit/unit.h"

#include "core/address.h"
#include "core/clock.h"
#include "core/text.h"

static int64_t duration(const char *text)
{
    int64_t ms;

    return duration_parse(text, &ms) ? ms : -1;
}

static void durations_need_units(void **state)
{
    assert_int_equal(duration("15m"), 900000);
    assert_int_equal(duration("1h 30min"), 5400000);
    assert_int_equal(duration("1.5 hours"), 5400000);
    assert_int_equal(duration("250ms"), 250);
    assert_int_equal(duration("15"), -1);
    assert_int_equal(duration("15M"), -1);
    assert_int_equal(duration("-1s"), -1);
    assert_int_equal(duration("99999d"), -1);
    assert_int_equal(duration(""), -1);
}

static void printable_text_cannot_drive_a_terminal(void **state)
{
    g_autofree char *printable = text_printable((struct span){ "é\033[2J\n\xc2\x9b\xff\0z", 12 });

    assert_string_equal(printable, "é\\x1b[2J\\x0a\\xc2\\x9b\\xff\\x00z");
}

static void integers_reach_both_ends(void **state)
{
    g_autoptr(GString) out = g_string_new(NULL);

    text_append_integer(out, INT64_MIN);
    text_append_integer(out, 0);
    text_append_integer(out, INT64_MAX);
    assert_string_equal(out->str, "-9223372036854775808"
                                  "0"
                                  "9223372036854775807");
}

static void addresses_need_a_port(void **state)
{
    struct address address;

    assert_true(address_parse(&address, "[::1]:80", NULL));
    assert_string_equal(address.host, "::1");
    assert_int_equal(address.port, 80);
    assert_false(address_parse(&address, "host", NULL));
    assert_false(address_parse(&address, ":80", NULL));
    assert_false(address_parse(&address, "host:65536", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_need_units),
        cmocka_unit_test(printable_text_cannot_drive_a_terminal),
        cmocka_unit_test(integers_reach_both_ends),
        cmocka_unit_test(addresses_need_a_port),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
