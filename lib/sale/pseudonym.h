/* pseudonym.h: the user id that orderq.erase_user gives a buyer. */
#pragma once

#include "core/text.h"

#define PSEUDONYM_PREFIX "erased-"
#define PSEUDONYM_DIGITS 32

static inline bool is_pseudonym(const char *user_id)
{
    if (!g_str_has_prefix(user_id, PSEUDONYM_PREFIX))
        return false;

    const char *digits = user_id + strlen(PSEUDONYM_PREFIX);
    return strspn(digits, "0123456789abcdef") == PSEUDONYM_DIGITS && !digits[PSEUDONYM_DIGITS];
}
