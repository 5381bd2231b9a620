#include "producer/lines.h"

#include <errno.h>
#include <unistd.h>

bool lines_fill(struct lines *lines)
{
    memmove(lines->buffer, lines->buffer + lines->start, lines->end - lines->start);
    lines->end -= lines->start;
    lines->start = 0;

    ssize_t count = read(lines->fd, lines->buffer + lines->end, sizeof lines->buffer - lines->end);
    if (count < 0)
        return errno == EAGAIN || errno == EINTR;
    lines->end += count;
    lines->at_end = count == 0;
    return true;
}

bool lines_next(struct lines *lines, struct span *line)
{
    while (lines->start < lines->end) {
        const char *start = lines->buffer + lines->start;
        size_t available = lines->end - lines->start;
        const char *newline = memchr(start, '\n', available);
        bool is_rest_of_long_line = lines->is_skipping;

        if (!newline && !lines->at_end && available < sizeof lines->buffer)
            return false;
        *line = (struct span){ start, newline ? (size_t)(newline - start) : available };
        lines->start += line->length + (newline != NULL);
        lines->is_skipping = !newline;
        if (is_rest_of_long_line)
            continue;
        lines->number++;
        if (span_trim(*line).length || line->length == sizeof lines->buffer)
            return true;
    }
    return false;
}
