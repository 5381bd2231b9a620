/* decimal.h: exact amounts, as text. "Plain" is how PostgreSQL writes one: digits, and perhaps a point and more. */
#pragma once

#include "core/text.h"

#define DECIMAL_MAX_CHARS 64

/* The power of ten after a number's "e", or 0. It stops growing at a million. */
int decimal_exponent(struct span number);

/* Makes a number that is not negative plain, as in 8.5e1 to 85. False if it is anything else, or too long. */
bool decimal_make_plain(struct span number, char plain[DECIMAL_MAX_CHARS + 1]);

/* As strcmp, by the value of two plain numbers. */
int decimal_compare(const char *a, const char *b);
