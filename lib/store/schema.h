/* schema.h: the schema's version, and bringing it up to date. */
#pragma once

#include "store/store.h"

/* The version that this program was built for. */
int store_schema_version(void);

/* STORE_DONE if the database is writable and has that version. After STORE_NO_SCHEMA, store_failure says what to do. */
void store_check_schema(struct store *store, store_callback *done, void *context);

/* All or nothing, and safe to repeat or to run from two hosts at once. It leaves a newer schema as it is, so follow it
 * with store_check_schema. */
void store_migrate(struct store *store, store_callback *done, void *context);

/* STORE_FAILED if the role lacks one of a worker's rights. Warns if the server would not keep a commit through a crash.
 */
void store_check_worker_setup(struct store *store, store_callback *done, void *context);
