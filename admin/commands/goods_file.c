#include "admin/commands/goods_file.h"

#include <inttypes.h>
#include <math.h>

#include "config/yaml_file.h"
#include "core/clock.h"
#include "sale/intent.h"

#define TEXT_MAX_BYTES 1000
#define LIMIT_MAX 1000000000

/* Each of these returns the value as PostgreSQL should be given it, or NULL if the text is not one. */

static json_t *read_id(const char *text)
{
    return id_fault(span_of(text)) ? NULL : json_string(text);
}

static json_t *read_text(const char *text)
{
    return strlen(text) <= TEXT_MAX_BYTES ? json_string(text) : NULL;
}

/* It stays text, so that it is never rounded and keeps its decimal places. */
static json_t *read_price(const char *text)
{
    static GRegex *pattern;

    if (!pattern)
        pattern = g_regex_new("^\\d{1,18}(\\.\\d{1,18})?$", G_REGEX_RAW, 0, NULL);
    return g_regex_match(pattern, text, 0, NULL) ? json_string(text) : NULL;
}

static json_t *read_units(const char *text)
{
    int64_t units;

    return text_to_count(text, 0, UNITS_MAX, &units) ? json_integer(units) : NULL;
}

static json_t *read_limit(const char *text)
{
    int64_t limit;

    return text_to_count(text, 1, LIMIT_MAX, &limit) ? json_integer(limit) : NULL;
}

static json_t *read_flag(const char *text)
{
    static const char *const yes[] = { "true", "yes", "on", "y", "1", NULL };
    static const char *const no[] = { "false", "no", "off", "n", "0", NULL };
    g_autofree char *word = g_ascii_strdown(text, -1);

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

static json_t *read_instant(const char *text)
{
    static GRegex *pattern;
    g_autoptr(GMatchInfo) match = NULL;

    if (!pattern)
        pattern = g_regex_new("^" DATE "(?:T| +)" TIME " *" ZONE "$", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    if (!g_regex_match(pattern, text, 0, &match))
        return NULL;

    double year = group_number(match, 1), month = group_number(match, 2), day = group_number(match, 3);
    double hour = group_number(match, 4), minute = group_number(match, 5), second = group_number(match, 6);
    double zone_hours = group_number(match, 7), zone_minutes = group_number(match, 8);
    g_autoptr(GDateTime) wall_clock = g_date_time_new_utc(year, month, day, hour, minute, 0);
    if (!wall_clock)
        return NULL;

    int zone_seconds = zone_hours * 3600 + (signbit(zone_hours) ? -zone_minutes : zone_minutes) * 60;
    int64_t unix_ms = (g_date_time_to_unix(wall_clock) - zone_seconds) * 1000 + (int)(second * 1000 + 1e-6);
    g_autofree char *instant = unix_ms >= 0 && unix_ms <= MAX_UNIX_MS ? instant_format(unix_ms) : NULL;
    return instant ? json_string(instant) : NULL;
}

static json_t *read_duration(const char *text)
{
    int64_t duration_ms;

    if (!duration_parse(text, &duration_ms) || duration_ms == 0)
        return NULL;
    return json_sprintf("%" PRId64 ".%03d seconds", duration_ms / 1000, (int)(duration_ms % 1000));
}

#define A_TEXT "text of at most " G_STRINGIFY(TEXT_MAX_BYTES) " bytes"
#define A_TIME "a date and time with a zone, such as 2027-03-01 10:00 +08:00"

static const struct field {
    const char *key;
    json_t *(*read)(const char *text);
    bool may_be_none;
    const char *expected;
} fields[] = {
    { "id", read_id, false, "1 to " G_STRINGIFY(ID_MAX_BYTES) " bytes of text without control characters" },
    { "name", read_text, false, A_TEXT },
    { "price", read_price, false, "an amount such as 1299.00, without a currency or separators" },
    { "offered", read_units, false, "a whole number from 0 to 1000000000000 in plain digits" },
    { "on_sale", read_flag, false, "true or false" },
    { "sku", read_text, true, A_TEXT },
    { "starts_at", read_instant, true, A_TIME },
    { "ends_at", read_instant, true, A_TIME },
    { "per_user_limit", read_limit, true, "null, or a whole number from 1 to " G_STRINGIFY(LIMIT_MAX) },
    { "pay_within", read_duration, true, "a duration with a unit, such as 90s, 15m or 24h" },
};

static bool refuse_key(const struct node *member)
{
    g_autoptr(GString) keys = g_string_new(NULL);

    if (g_str_equal(member->key, "stock") || g_str_equal(member->key, "sold"))
        return node_error(member, "%s cannot be set from a file; write offered, the units offered in all", member->key);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        g_string_append_printf(keys, "%s%s", i ? ", " : "", fields[i].key);
    return node_error(member, "unknown key \"%s\"%s; a goods has %s", member->key,
                      member->kind == NODE_NULL ? " (between { and }, a comma ends a value that is not quoted)" : "",
                      keys->str);
}

static bool read_member(const struct node *member, json_t *entry)
{
    const struct field *field = fields;

    while (!g_str_equal(field->key, member->key)) {
        if (++field == fields + G_N_ELEMENTS(fields))
            return refuse_key(member);
    }
    if (member->kind == NODE_LIST || member->kind == NODE_MAP)
        return node_error(member, "%s must be a single value; quote text that starts with [ or {", field->key);

    g_autofree char *text = g_strdup(member->text ? member->text : "");
    if (field->read != read_id) /* an id is taken exactly, as in an intent */
        g_strstrip(text);
    if (!*text && !field->may_be_none)
        return node_error(member, "%s has no value; it must be %s", field->key, field->expected);

    json_t *value = *text ? field->read(text) : json_null();
    if (!value)
        return node_error(member, "%s must be %s, not \"%.200s\"", field->key, field->expected, text);
    json_object_set_new(entry, field->key, value);
    return true;
}

static bool read_entry(const struct node *node, json_t *entry, json_t *lines_by_id)
{
    if (node->kind != NODE_MAP)
        return node_error(node, "expected a goods, such as {id: phone, name: Phone X, price: 199.00, offered: 100}");
    for (guint i = 0; i < node->children->len; i++) {
        if (!read_member(node->children->pdata[i], entry))
            return false;
    }

    const char *id = json_string_value(json_object_get(entry, "id"));
    if (!id)
        return node_error(node, "this goods has no id");
    const json_t *first_line = json_object_get(lines_by_id, id);
    if (first_line)
        return node_error(node, "repeated id \"%s\", first on line %d", id, (int)json_integer_value(first_line));
    json_object_set_new(lines_by_id, id, json_integer(node->line));
    json_object_set_new(entry, "line", json_integer(node->line));
    return true;
}

static json_t *read_entries(const struct node *root)
{
    g_autoptr(json_t) entries = json_array();
    g_autoptr(json_t) lines_by_id = json_object();

    if (root->kind != NODE_LIST) {
        node_error(root, "%sexpected a list of goods, each starting with \"- id: \"",
                   root->kind == NODE_NULL ? "the file is empty; " : "");
        return NULL;
    }
    for (guint i = 0; i < root->children->len; i++) {
        json_array_append_new(entries, json_object());
        if (!read_entry(root->children->pdata[i], json_array_get(entries, i), lines_by_id))
            return NULL;
    }
    return g_steal_pointer(&entries);
}

json_t *goods_file_read(const char *path)
{
    g_autoptr(yaml_root) root = yaml_read_file(path);

    return root ? read_entries(root) : NULL;
}

json_t *goods_file_parse(const char *file, struct span bytes)
{
    g_autoptr(yaml_root) root = yaml_parse(file, bytes);

    return root ? read_entries(root) : NULL;
}
