/* user_letters.h: erasing a buyer's dead letters, and the causes in the replies that their senders were given. */
#pragma once

#include "admin/commands/user_traces.h"

/* Adds to the count of letters. Returns false if Redis failed. */
bool erase_letters(struct traces *traces);
