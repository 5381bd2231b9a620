/* report.h: what a rehearsal found. */
#pragma once

#include "admin/rehearse/crowd.h"

/* Sorts the tally's waits. `faults` is a list, as the audit gives it. */
void report_print(struct tally *tally, int64_t units, json_t *faults);
