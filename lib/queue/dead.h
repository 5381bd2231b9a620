/* dead.h: the entries that could not be decided. */
#pragma once

#include "queue/queue.h"

#define DEAD_LETTERS_A_PAGE 200
#define DEAD_LETTER_ID_SIZE 48
#define WHOLE_PAYLOAD (-1)

struct dead_letter {
    const char *id, *reason; /* the id starts with Unix milliseconds */
    struct span payload;     /* any bytes */
    int64_t place;           /* it was before those with a higher one in the queue */
};

struct dead_letter_search {
    const char *after; /* an id, or empty to start from the end */
    bool newest_first;
    int at_most;
    int payload_bytes; /* of each, or WHOLE_PAYLOAD */
};

/* One page, which large letters make shorter. `letters` is borrowed. The count is 0 at the end, or QUEUE_UNCONFIRMED.
 */
typedef void dead_letters_callback(const struct dead_letter *letters, int count, void *context);
void queue_list_dead(struct queue *queue, struct dead_letter_search search, dead_letters_callback *done, void *context);

/* It got through the first `passed` ids (or QUEUE_UNCONFIRMED), of which `taken` were still letters. */
typedef void take_dead_callback(int passed, int taken, void *context);

/* Drops a bounded number of the letters, and with `retry` puts each in turn at the front of the queue. Workers wait
 * until a call gets through the last id. */
void queue_take_dead(struct queue *queue, const char *const *ids, int count, bool retry, take_dead_callback *done,
                     void *context);
