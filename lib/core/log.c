#include "core/log.h"

#include <stdio.h>
#include <syslog.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/text.h"

#define REPEAT_LASTING_MS 60000
#define REPEAT_FLAPPING_MS 5000

static bool is_daemon;

void log_as_daemon(void)
{
    is_daemon = true;
}

G_GNUC_PRINTF(3, 0) static void log_line(int priority, const char *label, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text_printable(span_of(message));
    g_autofree char *now = instant_format(g_get_real_time() / 1000);

    if (g_log_writer_is_journald(STDERR_FILENO))
        fprintf(stderr, "<%d>%s%s\n", priority, label, printable);
    else if (is_daemon)
        fprintf(stderr, "%s %s%s\n", now, label, printable);
    else
        fprintf(stderr, "%s: %s%s\n", g_get_prgname(), label, printable);
}

#define DEFINE_LOG_LEVEL(name, priority, label)                                                                        \
    void name(const char *format, ...)                                                                                 \
    {                                                                                                                  \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        log_line(priority, label, format, arguments);                                                                  \
        va_end(arguments);                                                                                             \
    }

DEFINE_LOG_LEVEL(log_error, LOG_ERR, "error: ")
DEFINE_LOG_LEVEL(log_warning, LOG_WARNING, "warning: ")
DEFINE_LOG_LEVEL(log_hint, LOG_WARNING, "hint: ")
DEFINE_LOG_LEVEL(log_info, LOG_INFO, "")

bool outage_report(struct outage *outage, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(outage->cause, sizeof outage->cause, format, arguments);
    va_end(arguments);

    if (!at_most_every(outage->announced ? REPEAT_LASTING_MS : REPEAT_FLAPPING_MS, &outage->quiet_until_ms))
        return false;
    outage->announced = true;
    log_error("%s", outage->cause);
    return true;
}

void outage_end(struct outage *outage, const char *message)
{
    if (!outage->announced)
        return;
    outage->announced = false;
    outage->quiet_until_ms = MIN(outage->quiet_until_ms, monotonic_ms() + REPEAT_FLAPPING_MS);
    if (is_daemon)
        log_info("%s", message);
}
