/* names_user.h: telling whose a reply or a dead letter is. */
#pragma once

#include "core/text.h"

/* Whether an outermost object has this user_id before the first error of syntax. Unlike tokens_read it takes any size,
 * depth and text, repeated keys, and several objects, since those are what dead letters are made of. */
bool names_user(struct span json, const char *user_id);
