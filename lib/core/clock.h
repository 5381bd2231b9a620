/* clock.h: durations, instants and back-off. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_UNIX_MS INT64_C(253402300799000) /* the end of year 9999 */

int64_t monotonic_ms(void);

/* Numbers with units (ms, s, m, h, d, or their names), as in "15m", "1h30m" or "1.5 hours"; at most ten years. */
bool duration_parse(const char *text, int64_t *duration_ms);

/* A number of seconds, such as "5" or "0.25", of at most max_ms. */
bool seconds_parse(const char *text, int64_t max_ms, int64_t *duration_ms);

/* ISO 8601 in UTC, with milliseconds only if there are any. The caller frees it. */
char *instant_format(int64_t unix_ms);

/* True at most once in each `every_ms`. *quiet_until_ms starts as 0. */
bool at_most_every(int every_ms, int64_t *quiet_until_ms);

/* A jittered delay that doubles with each failure, up to a second. Zero `failures` after a success. */
int backoff_ms(int *failures);
