/* forgotten.h: the results in Redis that the database does not have, as after a restore or a failover.
 * One whose order was pruned is not among them. */
#pragma once

#include "admin/database.h"
#include "admin/session.h"

enum search_end {
    SEARCH_FINISHED,
    SEARCH_REDIS_FAILED,
    SEARCH_POSTGRES_FAILED
};

/* Gets one page: an object of replies by id, of which some may have come before. Returns false if Redis failed. */
typedef bool forgotten_callback(json_t *replies, void *context);

enum search_end find_forgotten(struct session *session, struct database *database, bool only_accepted,
                               forgotten_callback *on_page, void *context);
