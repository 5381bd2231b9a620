/* lines.h: the lines of a file or pipe, in constant memory. */
#pragma once

#include "core/text.h"

#define LINES_BUFFER_BYTES (128 * 1024)

/* Starts zeroed, but for `fd`. */
struct lines {
    int fd;
    int64_t number; /* of the line last returned */
    bool at_end, is_skipping;
    size_t start, end;
    char buffer[LINES_BUFFER_BYTES];
};

/* Reads once. Call it only after lines_next has returned false. Returns false, with errno, on an error. */
bool lines_fill(struct lines *lines);

/* The next line that is not blank, valid until lines_fill. One longer than the buffer is cut short to that.
 * Returns false if more must be read first, or nothing is left. */
bool lines_next(struct lines *lines, struct span *line);
