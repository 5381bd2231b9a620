#include "admin/print.h"

#include <libsmartcols.h>

gboolean print_wants_json;

/* JSON allows DEL and U+0080 to U+009F in a string, but a terminal may obey them. */
static void put_json(const char *json)
{
    for (const char *at = json; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);

        if (g_unichar_iscntrl(character))
            printf("\\u%04x", character);
        else
            fwrite_unlocked(at, 1, g_utf8_next_char(at) - at, stdout);
    }
}

void print_json(const json_t *document)
{
    if (!print_wants_json)
        return;
    g_autofree char *json = json_dumps(document, JSON_COMPACT);
    put_json(json);
    putchar('\n');
}

void print_json_element(const json_t *element, int64_t index)
{
    if (!print_wants_json)
        return;
    g_autofree char *json = json_dumps(element, JSON_COMPACT);
    putchar(index ? ',' : '[');
    put_json(json);
}

void print_json_end(int64_t count)
{
    if (print_wants_json)
        puts(count ? "]" : "[]");
}

void print_json_with(const json_t *object, const char *key, const char *json)
{
    if (!print_wants_json)
        return;
    g_autofree char *members = json_dumps(object, JSON_COMPACT | JSON_EMBED);
    g_autofree char *whole = g_strdup_printf("{%s,\"%s\":%s}", members, key, json);
    put_json(whole);
    putchar('\n');
}

void print_line(const char *format, ...)
{
    va_list arguments;

    if (print_wants_json)
        return;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(span_of(line));
    puts(printable);
}

json_t *json_of_bytes(struct span bytes)
{
    json_t *exact = json_stringn(bytes.bytes, bytes.length);
    g_autofree char *printable = exact ? NULL : text_printable(bytes);

    return exact ? exact : json_string(printable);
}

char *value_text(const json_t *value)
{
    if (json_is_string(value))
        return text_printable((struct span){ json_string_value(value), json_string_length(value) });
    if (json_is_number(value))
        return json_dumps(value, JSON_ENCODE_ANY);
    return g_strdup(json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "-");
}

static struct libscols_table *table_new(void)
{
    struct libscols_table *table = scols_new_table();

    scols_table_enable_noencoding(table, 1); /* value_text has done it */
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(table, "  ");
    return table;
}

static void table_finish(struct libscols_table *table)
{
    if (!print_wants_json && !scols_table_is_empty(table))
        scols_print_table(table);
    scols_unref_table(table);
}

static const json_t *first_value(const json_t *rows, const char *key)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *value = json_object_get(json_array_get(rows, i), key);
        if (value && !json_is_null(value))
            return value;
    }
    return NULL;
}

void print_table(const json_t *rows, const char *keys)
{
    g_auto(GStrv) names = g_strsplit(keys, " ", 0);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    struct libscols_table *table = table_new();

    for (char **key = names; *key; key++) {
        const json_t *sample = first_value(rows, *key);
        if (!sample)
            continue;
        g_autofree char *heading = g_ascii_strup(*key, -1);
        scols_table_new_column(table, heading, 0,
                               json_is_number(sample) || g_str_equal(*key, "price") ? SCOLS_FL_RIGHT : 0);
        g_ptr_array_add(shown, *key);
    }
    for (size_t row = 0; row < json_array_size(rows); row++) {
        struct libscols_line *line = scols_table_new_line(table, NULL);
        for (guint column = 0; column < shown->len; column++)
            scols_line_refer_data(line, column,
                                  value_text(json_object_get(json_array_get(rows, row), shown->pdata[column])));
    }
    table_finish(table);
}

void print_fields(json_t *object)
{
    struct libscols_table *table = table_new();
    const char *key;
    json_t *value;

    scols_table_enable_noheadings(table, 1);
    scols_table_new_column(table, "KEY", 0, 0);
    scols_table_new_column(table, "VALUE", 0, 0);
    json_object_foreach (object, key, value) {
        struct libscols_line *line = scols_table_new_line(table, NULL);
        scols_line_set_data(line, 0, key);
        scols_line_refer_data(line, 1, value_text(value));
    }
    table_finish(table);
}
