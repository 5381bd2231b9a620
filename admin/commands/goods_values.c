#include "admin/commands/goods_values.h"

#include <inttypes.h>
#include <math.h>

#include "admin/csv_output.h"
#include "core/clock.h"
#include "sale/intent.h"
#include "sale/supply.h"

#define TEXT_MAX_BYTES 1000
#define LIMIT_MAX 1000000000
#define STANDBY_MAX 1000000

#define A_TEXT "text of at most " G_STRINGIFY(TEXT_MAX_BYTES) " bytes"
#define AN_ID "1 to " G_STRINGIFY(ID_MAX_BYTES) " bytes of text without control characters"
#define ROUNDED                                                                                                        \
    "is a number that a spreadsheet has rounded to scientific notation; format the column as text, and enter it again"

/* Compiles each pattern once. `pattern` must be a literal. */
static GRegex *regex(const char *pattern)
{
    static GHashTable *compiled;

    if (!compiled)
        compiled = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(compiled, pattern))
        g_hash_table_insert(compiled, (char *)pattern, g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL));
    return g_hash_table_lookup(compiled, pattern);
}

static bool matches(const char *text, const char *pattern)
{
    return g_regex_match(regex(pattern), text, 0, NULL);
}

static void *refuse(struct value *value, const char *fault)
{
    value->fault = fault;
    return NULL;
}

static json_t *read_name(struct value *value)
{
    return strlen(value->text) <= TEXT_MAX_BYTES ? json_string(value->text) : NULL;
}

static json_t *read_code(struct value *value)
{
    if (value->is_cell && csv_is_rounded_number(value->text))
        return refuse(value, ROUNDED);
    return read_name(value);
}

static json_t *read_id(struct value *value)
{
    return id_fault(span_of(value->text)) ? NULL : read_code(value);
}

/* A file's separator says nothing of its numbers: Sheets saves with commas in every locale. */
static bool is_ambiguous_number(const char *text)
{
    return matches(text, "^[1-9]\\d{0,2}[,.]\\d{3}$");
}

char *price_cell(const char *price)
{
    return g_strconcat(is_ambiguous_number(price) ? "'" : "", price, NULL);
}

/* A cell's number with a decimal point and no grouping. Other text comes back as it is, and a doubtful number as NULL.
 */
static char *plain_number(struct value *value)
{
    const char *text = value->text;
    g_autoptr(GMatchInfo) match = NULL;

    if (!value->is_cell || !text[strspn(text, G_CSET_DIGITS)])
        return g_strdup(text);
    if (*text == '\'')
        return g_strdup(text + 1);
    if (csv_is_rounded_number(text))
        return refuse(value, ROUNDED);
    if (is_ambiguous_number(text))
        return refuse(value, "is ambiguous, as its separator may mark thousands or decimals; write thousands "
                             "without one, and three decimals with an apostrophe and a point, as in '1.299");
    if (!g_regex_match(regex("^(\\d+|[1-9]\\d{0,2}([,. ']|\u00a0|\u202f|\u2019)\\d{3}(?:\\2\\d{3})*)"
                             "(?:(?!\\2)[,.](\\d+))?$"),
                       text, 0, &match))
        return g_strdup(text);

    g_autofree char *grouped = g_match_info_fetch(match, 1), *decimals = g_match_info_fetch(match, 3);
    g_autofree char *whole = g_regex_replace_literal(regex("\\D"), grouped, -1, 0, "", 0, NULL);
    return decimals && *decimals ? g_strconcat(whole, ".", decimals, NULL) : g_steal_pointer(&whole);
}

/* It stays text, so that it is never rounded and keeps its decimal places. */
static json_t *read_price(struct value *value)
{
    g_autofree char *number = plain_number(value);

    return number && matches(number, "^\\d{1,18}(\\.\\d{1,18})?$") ? json_string(number) : NULL;
}

static json_t *read_count(struct value *value, int64_t min, int64_t max)
{
    g_autofree char *number = plain_number(value);
    char *point = number && value->is_cell ? strchr(number, '.') : NULL;
    int64_t count;

    if (point && matches(point, "^\\.00?$")) /* a column's number format */
        *point = '\0';
    return number && text_to_count(number, min, max, &count) ? json_integer(count) : NULL;
}

static json_t *read_units(struct value *value)
{
    return read_count(value, 0, UNITS_MAX);
}

static json_t *read_limit(struct value *value)
{
    return read_count(value, 1, LIMIT_MAX);
}

static json_t *read_list_length(struct value *value)
{
    return read_count(value, 1, STANDBY_MAX);
}

static json_t *read_currency(struct value *value)
{
    return strlen(value->text) == 3 && strspn(value->text, G_CSET_A_2_Z) == 3 ? json_string(value->text) : NULL;
}

static json_t *read_flag(struct value *value)
{
    static const char *const yes[] = { "true", "yes", "on", "t", "y", "1", NULL };
    static const char *const no[] = { "false", "no", "off", "f", "n", "0", NULL };
    g_autofree char *word = g_ascii_strdown(value->text, -1);

    return g_strv_contains(yes, word) ? json_true() : g_strv_contains(no, word) ? json_false() : NULL;
}

/* ISO 8601 as people type it: with spaces, without seconds, or with UTC for Z. The year must come first. */
#define DATE "(\\d{4})[-/](\\d\\d?)[-/](\\d\\d?)"
#define TIME "(\\d\\d?):(\\d\\d)(?::([0-5]\\d(?:\\.\\d+)?))?"
#define ZONE "(?:Z|UTC|GMT|(?:UTC|GMT)?([-+](?:0?\\d|1[0-4]))(?::?([0-5]\\d))?)"

/* 0 for a group that did not match. */
static double group_number(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);

    return text ? g_ascii_strtod(text, NULL) : 0;
}

static json_t *read_instant(struct value *value)
{
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(regex("^" DATE "(?:T| +)" TIME " *" ZONE "$"), value->text, 0, &match)) {
        if (matches(value->text, "^\\d\\d?[-/.]\\d\\d?[-/.]\\d\\d"))
            return refuse(value, "is ambiguous, as such a date may have the day or the month first; write the year "
                                 "first, with a zone, as in 2027-03-01 10:00 +08:00");
        return matches(value->text, "^-?infinity$") ? json_string(value->text) : NULL; /* which SQL may have set */
    }

    double year = group_number(match, 1), month = group_number(match, 2), day = group_number(match, 3);
    double hour = group_number(match, 4), minute = group_number(match, 5), second = group_number(match, 6);
    double zone_hours = group_number(match, 7), zone_minutes = group_number(match, 8);
    g_autoptr(GDateTime) wall_clock = g_date_time_new_utc(year, month, day, hour, minute, 0);
    if (!wall_clock)
        return NULL;

    int zone_seconds = zone_hours * 3600 + (signbit(zone_hours) ? -zone_minutes : zone_minutes) * 60;
    int64_t unix_us = (g_date_time_to_unix(wall_clock) - zone_seconds) * G_USEC_PER_SEC + (int)(second * 1e6 + 1e-3);
    if (unix_us < 0 || unix_us / G_USEC_PER_SEC > MAX_UNIX_MS / 1000)
        return NULL;

    g_autofree char *whole_seconds = instant_format(unix_us / G_USEC_PER_SEC * 1000);
    return json_sprintf("%.19s.%06dZ", whole_seconds, (int)(unix_us % G_USEC_PER_SEC));
}

static json_t *read_duration(struct value *value)
{
    g_autofree char *text = g_ascii_strdown(value->text, -1);
    int64_t duration_ms;

    if (!duration_parse(text, &duration_ms) || duration_ms == 0)
        return NULL;
    return json_sprintf("%" PRId64 ".%03d seconds", duration_ms / 1000, (int)(duration_ms % 1000));
}

bool group_list_add(json_t *groups, struct value *value)
{
    g_autoptr(json_t) id = read_id(value);

    if (!id && !value->fault)
        value->fault = "has an id that is not " AN_ID;
    if (json_array_size(groups) == GOODS_MAX_GROUPS)
        value->fault = "goes past the " G_STRINGIFY(GOODS_MAX_GROUPS) " groups that a goods may be in";
    for (size_t i = 0; i < json_array_size(groups); i++) {
        if (json_equal(id, json_array_get(groups, i)))
            value->fault = "names a group a second time";
    }
    return !value->fault && json_array_append(groups, id) == 0;
}

/* Moves up to the next | that has no backslash before it. */
static char *take_group(const char **at)
{
    GString *id = g_string_new(NULL);
    size_t length = 0; /* without the spaces that follow it */

    for (*at += strspn(*at, " "); **at && **at != '|'; ++*at) {
        bool is_escaped = **at == '\\' && (*at)[1] && strchr("\\| ", (*at)[1]);

        *at += is_escaped;
        g_string_append_c(id, **at);
        if (is_escaped || **at != ' ')
            length = id->len;
    }
    return g_string_free(g_string_truncate(id, length), FALSE);
}

static json_t *read_group_list(struct value *value)
{
    g_autoptr(json_t) groups = json_array();
    const char *at = value->text;

    do {
        g_autofree char *id = take_group(&at);
        struct value element = { .text = id };

        if (!group_list_add(groups, &element))
            return refuse(value, element.fault);
    } while (*at++);
    return g_steal_pointer(&groups);
}

char *group_list_text(const json_t *groups)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(groups); i++) {
        const char *id = json_string_value(json_array_get(groups, i));
        g_autofree char *escaped = g_regex_replace(regex("[\\\\|]|^ | $"), id, -1, 0, "\\\\\\0", 0, NULL);

        g_string_append_printf(text, "%s%s", i ? "|" : "", escaped);
    }
    return g_string_free(text, FALSE);
}

const struct value_kind an_id = { read_id, AN_ID };
const struct value_kind a_name = { read_name, A_TEXT };
const struct value_kind a_sku = { read_code, A_TEXT };
const struct value_kind a_price = { read_price, "an amount such as 1299.00, without a currency or separators" };
const struct value_kind a_currency = { read_currency, "three capital letters, such as EUR" };
const struct value_kind a_unit_count = { read_units, "a whole number from 0 to 1000000000000 in plain digits" };
const struct value_kind a_limit = { read_limit, "null, or a whole number from 1 to " G_STRINGIFY(LIMIT_MAX) };
const struct value_kind a_list_length = { read_list_length,
                                          "null, or a whole number from 1 to " G_STRINGIFY(STANDBY_MAX) };
const struct value_kind a_flag = { read_flag, "true or false" };
const struct value_kind an_instant = { read_instant, "a date and time with a zone, such as 2027-03-01 10:00 +08:00" };
const struct value_kind a_duration = { read_duration, "a duration with a unit, such as 90s, 15m or 24h" };
const struct value_kind a_group_list = { read_group_list, "a list of groups' ids, such as [hall, day-1]" };
