/* client.h: a connection to whichever Redis server is the primary for one key.
 *
 * It connects when there is something to send, follows Sentinel and Cluster, backs off after a failure, and logs its
 * own outages. */
#pragma once

#include <event2/event.h>

#include "core/cli.h"
#include "redis/command.h"
#include "redis/replicas.h"
#include "redis/settings.h"

struct redis;

/* `reply` is borrowed. It is NULL if Redis did not confirm the command, which may or may not have run. */
typedef void redis_callback(const redisReply *reply, void *context);

/* Borrows `config`, and `key`, which must never exist. Logs the cause and returns NULL if a secret or certificate
 * cannot be read. */
struct redis *redis_new(struct event_base *loop, const struct redis_config *config, const char *key);

/* Drops unanswered calls without running their callbacks. Not to be called from one. */
void redis_free(struct redis *redis);

/* Takes `command`. Runs `done`, unless it is NULL, exactly once: within seconds, and never before returning. A call
 * made from the callback of a confirmed one goes over the same connection. */
void redis_call(struct redis *redis, struct redis_command *command, redis_callback *done, void *context);

/* Why the latest call that failed did. */
const char *redis_failure(const struct redis *redis);

/* EXIT_BAD_INPUT if that was for a reason that waiting will not mend, such as a wrong password; or EXIT_UNAVAILABLE. */
enum exit_status redis_failure_status(const struct redis *redis);

/* Counts connections made, so that what was learnt over one is not trusted over the next. 0 while there is none. */
int redis_generation(const struct redis *redis);

/* redis.durability, with the default resolved by what the server turned out to be. */
enum durability redis_durability(const struct redis *redis);

const char *redis_key(const struct redis *redis);

/* What is known of the current primary's replicas. Sentinel's and Cluster's views are noted already. */
struct replicas *redis_replicas(struct redis *redis);

/* For the callback of a reply which shows that the server has become a replica. Later calls look for the primary. */
void redis_leave_demoted(struct redis *redis);

/* For a second connection, whose outages the first one reports. */
void redis_keep_quiet(struct redis *redis);
