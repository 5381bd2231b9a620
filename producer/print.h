/* print.h: replies, progress and the summary, for a person or as JSON. */
#pragma once

#include "queue/submission.h"

struct printer {
    bool as_json;
    bool shows_progress; /* on stderr */
    GString *unwritten;
    int64_t counts[STATUS_COUNT], total;
    int64_t started_at_ms, progress_due_ms;
    bool progress_is_shown;
    enum exit_status exit_status; /* the highest so far */
};

void printer_init(struct printer *printer, bool as_json, bool for_file);
void printer_add(struct printer *printer, const struct submission *submission);

/* Writes what was added. Returns false if stdout takes no more. */
bool printer_flush(struct printer *printer);

void printer_finish(struct printer *printer, bool with_summary);
