/* schema.h: which database this is, its schema's version, and bringing that up to date. */
#pragma once

#include "store/store.h"

/* The version that this program was built for. Every call but store_migrate fails with STORE_NO_SCHEMA on another. */
int store_schema_version(void);

/* STORE_DONE if the database is writable, and then *database_id, unless that is NULL, is the caller's to free. */
void store_identify(struct store *store, char **database_id, store_callback *done, void *context);

/* All or nothing, and safe to repeat or to run from two hosts at once. It leaves a newer schema as it is, so follow it
 * with store_identify. */
void store_migrate(struct store *store, store_callback *done, void *context);

/* STORE_FAILED if the role lacks one of a worker's rights. Warns of settings that the operator should know of. */
void store_check_worker_setup(struct store *store, store_callback *done, void *context);
