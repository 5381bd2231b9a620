#include "core/decimal.h"

#include <stdlib.h>

#define MAX_EXPONENT 1000000

int decimal_exponent(struct span number)
{
    const char *at = number.bytes, *end = at + number.length;
    int sign = 1, exponent = 0;

    while (at < end && g_ascii_tolower(*at++) != 'e')
        continue;
    for (; at < end; at++) {
        if (g_ascii_isdigit(*at))
            exponent = MIN(10 * exponent + (*at - '0'), MAX_EXPONENT);
        else if (*at == '-')
            sign = -1;
    }
    return sign * exponent;
}

static bool is_exponent(const char *text)
{
    if (g_ascii_tolower(*text++) != 'e')
        return false;
    text += *text == '+' || *text == '-';
    return *text && !text[strspn(text, G_CSET_DIGITS)];
}

bool decimal_make_plain(struct span number, char plain[DECIMAL_MAX_CHARS + 1])
{
    char digits[DECIMAL_MAX_CHARS + 1] = "";

    if (number.length > DECIMAL_MAX_CHARS)
        return false;
    int whole_count = (int)strspn(memcpy(digits, number.bytes, number.length), G_CSET_DIGITS);
    bool has_point = digits[whole_count] == '.';
    if (has_point)
        memmove(digits + whole_count, digits + whole_count + 1, number.length - whole_count);

    int count = (int)strspn(digits, G_CSET_DIGITS), exponent = decimal_exponent(number);
    if (whole_count == 0 || (has_point && count == whole_count) || (digits[count] && !is_exponent(digits + count)) ||
        count + abs(exponent) + 2 > DECIMAL_MAX_CHARS)
        return false;

    int point = whole_count + exponent;
    for (int i = MIN(point - 1, 0); i < MAX(point, count); i++) {
        if (i == point)
            *plain++ = '.';
        *plain++ = i >= 0 && i < count ? digits[i] : '0';
    }
    *plain = '\0';
    return true;
}

/* Moves past the next digit and any point before it. Past the end, all digits are 0. */
static char next_digit(const char **at)
{
    *at += **at == '.';
    return **at ? *(*at)++ : '0';
}

int decimal_compare(const char *a, const char *b)
{
    a += strspn(a, "0");
    b += strspn(b, "0");

    int difference = (int)strcspn(a, ".") - (int)strcspn(b, ".");
    while (!difference && (*a || *b))
        difference = next_digit(&a) - next_digit(&b);
    return difference;
}
