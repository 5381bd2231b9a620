/* write_size.h: how many decisions go into one write. All of a batch's do, until a write is rejected or too slow. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct write_size {
    int limit;   /* for the next write */
    int ceiling; /* that the limit may grow back to */
    int last;    /* in the latest write */
};

#define WRITE_SIZE_WHOLE ((struct write_size){ INT_MAX, INT_MAX, 0 })

static inline void write_size_after_commit(struct write_size *size)
{
    size->limit = MIN(2 * size->last, size->ceiling);
}

/* Closes in on the decision at fault. The first is tried alone before any halving, because in a flood it is the one. */
static inline void write_size_after_rejection(struct write_size *size)
{
    size->limit = size->limit == INT_MAX ? 1 : MAX(size->last / 2, 1);
}

/* False if even one decision was too slow. */
static inline bool write_size_after_timeout(struct write_size *size)
{
    size->limit = size->ceiling = MAX(size->last / 2, 1);
    return size->last > 1;
}
