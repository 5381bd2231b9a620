/* changes.h: pay, cancel, extend, refund and withdraw.
 *
 * A request never waits for a lock on a connection: it rests here, and tries again. Payments that arrive together share
 * one transaction, and so one sync of the disk. */
#pragma once

#include "admin/api/arguments.h"
#include "admin/api/pool.h"

struct changer;

struct changer *changer_new(struct event_base *loop, struct pool *pool);

/* The pool must be closed first. Refuses the requests that are left. */
void changer_free(struct changer *changer);

bool changer_is_idle(const struct changer *changer);

/* How many results of that action were its success, or were not. */
int64_t changer_count(const struct changer *changer, enum action action, bool is_success);
int changer_held(const struct changer *changer);
