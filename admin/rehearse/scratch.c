#include "admin/rehearse/scratch.h"

#include "admin/session.h"
#include "core/clock.h"
#include "core/log.h"
#include "queue/scratch.h"

#define NAME_PREFIX "orderq_rehearsal_"
#define REMOVE_WITHIN_MS 20000
#define RETRY_MS 250

static enum exit_status try_redis_rights(const struct config *config)
{
    g_autoptr(session_handle) session = session_new(config);

    if (!session)
        return EXIT_BAD_INPUT;
    queue_try_rights(session->queue, session_answer, session);
    if (session_await(session) != QUEUE_UNCONFIRMED)
        return EXIT_DONE;
    if (!queue_lacks_rights(session->queue))
        return session_failure(session);

    const char *user = config->redis.url.user ? config->redis.url.user : "default";
    g_autofree char *rules = queue_scratch_rules(NAME_PREFIX "*");
    log_error("the Redis user %s may not use and remove a scratch queue", user);
    log_hint("On every Redis node, run: ACL SETUSER %s %s", user, rules);
    return EXIT_BAD_INPUT;
}

enum exit_status scratch_create(struct scratch *scratch, const struct config *config)
{
    *scratch = (struct scratch){ .config = *config };
    scratch->name = g_strdup_printf(NAME_PREFIX "%08x%08x", g_random_int(), g_random_int());
    scratch->config.queue.name = scratch->name;
    scratch->database = scratch_database_new(&config->postgres, scratch->name);
    if (!scratch->database)
        return EXIT_BAD_INPUT;

    enum exit_status redis = try_redis_rights(&scratch->config);
    enum exit_status postgres = scratch_database_try_rights(scratch->database);
    if (redis != EXIT_DONE || postgres != EXIT_DONE)
        return MAX(redis, postgres);

    log_info("rehearsing on the scratch database and queue %s", scratch->name);
    scratch->may_exist = true;
    return scratch_database_create(scratch->database);
}

static bool may_try_again(int64_t deadline_ms)
{
    g_usleep(RETRY_MS * 1000);
    return monotonic_ms() < deadline_ms;
}

static bool remove_queue(const struct scratch *scratch)
{
    g_autoptr(session_handle) session = session_new(&scratch->config);
    int64_t deadline_ms = monotonic_ms() + REMOVE_WITHIN_MS;

    while (session) {
        queue_remove(session->queue, session_answer, session);
        if (session_await(session) != QUEUE_UNCONFIRMED)
            return true;
        if (!may_try_again(deadline_ms))
            break;
    }
    log_error("could not remove the queue %s from Redis", scratch->name);
    log_hint("Delete the keys that match *%s*.", scratch->name);
    return false;
}

static bool remove_database(const struct scratch *scratch)
{
    int64_t deadline_ms = monotonic_ms() + REMOVE_WITHIN_MS;
    const char *failure;

    do
        failure = scratch_database_drop(scratch->database);
    while (failure && may_try_again(deadline_ms));
    if (failure) {
        log_error("could not remove the database %s: %s", scratch->name, failure);
        log_hint("Run: DROP DATABASE %s WITH (FORCE);", scratch->name);
    }
    return !failure;
}

enum exit_status scratch_remove(struct scratch *scratch)
{
    bool is_queue_gone = !scratch->may_exist || remove_queue(scratch);
    bool is_database_gone = !scratch->may_exist || remove_database(scratch);

    if (scratch->may_exist && is_queue_gone && is_database_gone)
        log_info("removed the scratch database and queue");
    g_clear_pointer(&scratch->database, scratch_database_free);
    g_clear_pointer(&scratch->name, g_free);
    return is_queue_gone && is_database_gone ? EXIT_DONE : EXIT_UNAVAILABLE;
}
