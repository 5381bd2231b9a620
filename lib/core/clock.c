#include "core/clock.h"

#include <glib.h>

#define MAX_DURATION_MS (3600 * 86400e3)

static const struct {
    const char *names[6];
    double ms;
} units[] = {
    { { "ms" }, 1 },
    { { "s", "sec", "secs", "second", "seconds" }, 1e3 },
    { { "m", "min", "mins", "minute", "minutes" }, 60e3 },
    { { "h", "hr", "hour", "hours" }, 3600e3 },
    { { "d", "day", "days" }, 86400e3 },
};

int64_t monotonic_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

/* Returns the run of `characters` at the cursor, and moves past it and any spaces. */
static char *take(const char **cursor, const char *characters)
{
    char *run = g_strndup(*cursor, strspn(*cursor, characters));

    *cursor += strlen(run);
    *cursor += strspn(*cursor, " ");
    return run;
}

static bool take_number(const char **cursor, double *number)
{
    g_autofree char *digits = take(cursor, G_CSET_DIGITS ".");
    char *end;

    *number = g_ascii_strtod(digits, &end);
    return end > digits && !*end;
}

static bool take_unit(const char **cursor, double *unit_ms)
{
    g_autofree char *name = take(cursor, G_CSET_a_2_z);

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        *unit_ms = units[i].ms;
        if (g_strv_contains(units[i].names, name))
            return true;
    }
    return false;
}

bool duration_parse(const char *text, int64_t *duration_ms)
{
    double total_ms = 0, number, unit_ms;

    do {
        if (!take_number(&text, &number) || !take_unit(&text, &unit_ms))
            return false;
        total_ms += number * unit_ms;
    } while (*text);
    if (total_ms > MAX_DURATION_MS)
        return false;
    *duration_ms = (int64_t)(total_ms + 1e-3);
    return true;
}

bool seconds_parse(const char *text, int64_t max_ms, int64_t *duration_ms)
{
    double seconds;

    if (!take_number(&text, &seconds) || *text || seconds * 1000 > (double)max_ms)
        return false;
    *duration_ms = (int64_t)(seconds * 1000);
    return true;
}

char *instant_format(int64_t unix_ms)
{
    time_t seconds = unix_ms / 1000;
    struct tm utc;
    char text[32];

    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &utc));
    return unix_ms % 1000 ? g_strdup_printf("%s.%03dZ", text, (int)(unix_ms % 1000)) : g_strconcat(text, "Z", NULL);
}

bool at_most_every(int every_ms, int64_t *quiet_until_ms)
{
    int64_t now_ms = monotonic_ms();

    if (now_ms < *quiet_until_ms)
        return false;
    *quiet_until_ms = now_ms + every_ms;
    return true;
}

int backoff_ms(int *failures)
{
    int ceiling_ms = MIN(20 << *failures, 1000);

    if (ceiling_ms < 1000)
        ++*failures;
    return g_random_int_range(ceiling_ms / 2, ceiling_ms);
}
