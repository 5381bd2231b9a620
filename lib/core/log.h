/* log.h: one line a message on stderr, made safe for terminals. A hint follows an error and gives the remedy. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* From here on, lines start with the time. In the journal, they always start with their priority instead. */
void log_as_daemon(void);

void log_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_hint(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Keeps a lasting or flapping fault to a few lines. Starts zeroed. */
struct outage {
    bool announced;
    int64_t quiet_until_ms;
    char cause[512]; /* the latest, logged or not */
};

/* Returns whether it logged, in which case a hint may follow. */
bool outage_report(struct outage *outage, const char *format, ...) G_GNUC_PRINTF(2, 3);
void outage_end(struct outage *outage, const char *message);
