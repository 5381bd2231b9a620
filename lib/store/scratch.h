/* scratch.h: a database that lasts only for a rehearsal, on the server of the configured one.
 *
 * These calls block, and each has a connection of its own. All but the last log why they failed. */
#pragma once

#include "core/cli.h"
#include "store/settings.h"

struct scratch_database;

/* Borrows its arguments. `name` must need no quoting. Creates nothing; NULL if the URL or password file is bad. */
struct scratch_database *scratch_database_new(const struct postgres_config *config, const char *name);
void scratch_database_free(struct scratch_database *database);

/* postgres.url, for this database. It may hold a password. */
const char *scratch_database_url(const struct scratch_database *database);

/* If the role may not create a database, the hint has the grant. */
enum exit_status scratch_database_try_rights(struct scratch_database *database);

/* Also makes sure that the URL leads there, and to no other. Even if it fails, the database may exist. */
enum exit_status scratch_database_create(struct scratch_database *database);

/* Returns NULL once it is gone, and otherwise the cause, which lasts until the next call. */
const char *scratch_database_drop(struct scratch_database *database);
