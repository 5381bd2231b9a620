#include "admin/rehearse/interrupt.h"

#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t received;

static void on_signal(int number)
{
    received = number;
}

void interrupts_defer(void)
{
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    if (signal(SIGHUP, on_signal) == SIG_IGN)
        signal(SIGHUP, SIG_IGN); /* under nohup */
}

bool is_interrupted(void)
{
    return received != 0;
}

void interrupts_deliver(void)
{
    if (!received)
        return;
    fflush(stdout);
    signal(received, SIG_DFL);
    raise(received);
}
