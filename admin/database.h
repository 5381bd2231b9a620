/* database.h: how a command asks PostgreSQL. Each query in lib/store/admin returns one JSON document, or none. */
#pragma once

#include "config/config.h"
#include "store/store.h"

/* NULL if the query returned no document. The caller frees it. */
json_t *rows_document(const struct rows *rows);

/* Takes `query`. Connects, checks the schema, runs it and waits. Anything but EXIT_DONE has been logged. */
enum exit_status database_ask(const struct config *config, struct query *query, json_t **document);
