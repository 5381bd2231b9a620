#include "core/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct span span_trim(struct span text)
{
    const char *start = text.bytes;
    const char *end = start + text.length;

    if (text.length >= strlen(BYTE_ORDER_MARK) && memcmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        start += strlen(BYTE_ORDER_MARK);
    while (start < end && g_ascii_isspace(*start))
        start++;
    while (start < end && g_ascii_isspace(end[-1]))
        end--;
    return (struct span){ start, end - start };
}

char *text_printable(struct span text)
{
    GString *out = g_string_sized_new(text.length);

    for (const char *at = text.bytes, *end = at + text.length; at < end;) {
        gunichar character = g_utf8_get_char_validated(at, end - at);

        if (g_unichar_validate(character) && !g_unichar_iscntrl(character)) {
            g_string_append_unichar(out, character);
            at = g_utf8_next_char(at);
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*at++);
        }
    }
    return g_string_free(out, FALSE);
}

bool text_to_count(const char *text, int64_t min, int64_t max, int64_t *count)
{
    return g_ascii_isdigit(*text) && g_ascii_string_to_signed(text, 10, min, max, count, NULL);
}

/* This runs several times an intent, where printf would cost more than deciding does. */
struct span text_of_integer(char digits[INTEGER_MAX_CHARS], int64_t value)
{
    char *end = digits + INTEGER_MAX_CHARS;
    char *start = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--start = '-';
    return (struct span){ start, end - start };
}

void text_append_integer(GString *out, int64_t value)
{
    char digits[INTEGER_MAX_CHARS];

    text_append_span(out, text_of_integer(digits, value));
}

void text_append_json(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (;;) {
        size_t plain = strcspn(text, "\"\\");

        text_append_span(out, (struct span){ text, plain });
        if (!text[plain])
            break;
        g_string_append_c(out, '\\');
        g_string_append_c(out, text[plain]);
        text += plain + 1;
    }
    g_string_append_c(out, '"');
}
