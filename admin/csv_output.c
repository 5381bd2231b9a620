#include "admin/csv_output.h"

#include <csv.h>
#include <unistd.h>

#define GUARD '\''
#define FORMULA_STARTS "=+-@＝＋－＠"
/* Where a spreadsheet that does not split at commas starts a cell, whatever our quotes say. */
#define BREAKS ";\t\r\n"

bool csv_is_null(const char *cell)
{
    return g_ascii_strcasecmp(cell, "null") == 0;
}

bool csv_is_rounded_number(const char *cell)
{
    if (!g_ascii_isdigit(*cell++))
        return false;
    if (*cell == '.' || *cell == ',')
        cell += 1 + strspn(cell + 1, G_CSET_DIGITS);
    return g_ascii_strncasecmp(cell, "E+", 2) == 0 && text_to_count(cell + 2, 0, 999, &(int64_t){ 0 });
}

/* Apostrophes are passed over, so that text which looks guarded gets a guard of its own. */
static bool needs_guard(const char *text)
{
    while (*text == GUARD)
        text++;
    if (!*text)
        return false;

    gunichar first = g_utf8_get_char(text), last = g_utf8_get_char(g_utf8_prev_char(text + strlen(text)));
    return g_utf8_strchr(FORMULA_STARTS, -1, first) || g_unichar_iscntrl(first) || g_unichar_isspace(first) ||
           g_unichar_isspace(last) || csv_is_null(text) || csv_is_rounded_number(text);
}

bool csv_is_guarded(const char *cell)
{
    return *cell == GUARD && needs_guard(cell);
}

/* Of the text after a break. A spreadsheet may drop the quotes and spaces that it starts with. */
static bool needs_inner_guard(const char *text)
{
    while (*text && !strchr(BREAKS, *text) &&
           (*text == GUARD || *text == '"' || g_unichar_isspace(g_utf8_get_char(text))))
        text = g_utf8_next_char(text);
    return *text && g_utf8_strchr(FORMULA_STARTS, -1, g_utf8_get_char(text));
}

static void append_with_inner_guards(GString *cell, const char *text)
{
    for (; *text; text++) {
        g_string_append_c(cell, *text);
        if (strchr(BREAKS, *text) && needs_inner_guard(text + 1))
            g_string_append_c(cell, GUARD);
    }
}

char *csv_without_inner_guards(const char *cell)
{
    GString *text = g_string_new(NULL);

    for (; *cell; cell++) {
        g_string_append_c(text, *cell);
        cell += strchr(BREAKS, *cell) && cell[1] == GUARD && needs_inner_guard(cell + 1);
    }
    return g_string_free(text, FALSE);
}

static bool is_for_terminal(void)
{
    static int answer = -1;

    if (answer < 0)
        answer = isatty(STDOUT_FILENO);
    return answer;
}

static void print_text(const char *text)
{
    g_autofree char *printable = is_for_terminal() ? text_printable(span_of(text)) : NULL;
    g_autoptr(GString) cell = g_string_new(needs_guard(text) ? "'" : "");

    append_with_inner_guards(cell, printable ? printable : text);
    if (strpbrk(cell->str, ",\"" BREAKS) || g_str_has_suffix(cell->str, " "))
        csv_fwrite(stdout, cell->str, cell->len);
    else
        fputs(cell->str, stdout);
}

void csv_print_header(const char *const *keys)
{
    for (; *keys; keys++) {
        print_text(*keys);
        putchar(keys[1] ? ',' : '\n');
    }
}

void csv_print_row(const json_t *object, const char *const *keys)
{
    for (; *keys; keys++) {
        const json_t *value = json_object_get(object, *keys);

        if (json_is_string(value))
            print_text(json_string_value(value));
        else if (value && !json_is_null(value))
            json_dumpf(value, stdout, JSON_ENCODE_ANY);
        putchar(keys[1] ? ',' : '\n');
    }
}
