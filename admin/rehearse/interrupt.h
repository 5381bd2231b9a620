/* interrupt.h: Ctrl-C, SIGTERM and SIGHUP, put off until there is nothing left to remove. */
#pragma once

#include <stdbool.h>

void interrupts_defer(void);
bool is_interrupted(void);

/* Dies of the signal that was put off, if any, so that a calling shell stops too. */
void interrupts_deliver(void);
