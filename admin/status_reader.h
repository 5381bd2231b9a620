/* status_reader.h: asking both servers at once for the document behind `status` and the dashboard. */
#pragma once

#include <event2/event.h>

#include "config/config.h"

struct status_reader;

/* One page of the goods that have every word of `filter`, after the first `offset`. */
struct goods_search {
    const char *filter;
    int64_t offset;
};

/* `status` is borrowed. A server that did not answer is {"up": false, "error": ...} in it, and sets `exit_status`. */
typedef void status_document_callback(json_t *status, enum exit_status exit_status, void *context);

/* Borrows `config`. Logs the cause and returns NULL if either server is badly configured. */
struct status_reader *status_reader_new(struct event_base *loop, const struct config *config,
                                        status_document_callback *done, void *context);

/* Drops an unfinished reading without running its callback. */
void status_reader_free(struct status_reader *reader);

/* One at a time. Without a `search`, all goods are listed unless there are very many. `done` runs once, later. */
void status_reader_start(struct status_reader *reader, const struct goods_search *search);

typedef struct status_reader status_reader_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(status_reader_handle, status_reader_free)
