/* check.h: orderq-worker --check. */
#pragma once

#include "config/config.h"

/* Tries both servers as a worker would use them, and says what is wrong and how to mend it. */
enum exit_status check_setup(const struct config *config);
