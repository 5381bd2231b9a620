#include "redis/durability.h"

#define AND_SAVE ", and put the same in redis.conf (or run CONFIG REWRITE)."

static const struct durability_fault may_evict = {
    "Redis may evict the queue, because its maxmemory-policy is one of allkeys-*",
    "Run: redis-cli CONFIG SET maxmemory-policy noeviction" AND_SAVE, true
};
static const struct durability_fault does_not_sync = {
    "Redis does not sync each write to disk (appendonly, appendfsync), so a crash could lose queued intents",
    "Run: redis-cli CONFIG SET appendonly yes appendfsync always no-appendfsync-on-rewrite no" AND_SAVE, true
};
static const struct durability_fault hides_settings = {
    "Redis does not let us read its appendfsync setting, so it cannot be shown to sync each write",
    "Allow it with: redis-cli ACL SETUSER <user> +config|get +info. Or set redis.durability to replica or unchecked.",
    true
};
static const struct durability_fault has_no_replica = {
    "Redis has no replica to confirm writes, which redis.durability \"replica\" needs",
    "Bring a replica back, or set redis.durability to fsync.", false
};

static const struct durability_fault *find_fault(const struct durability_check *check, const char *info)
{
    enum durability wanted = redis_durability(check->redis);

    if (strstr(info, "\nmaxmemory_policy:allkeys-"))
        return &may_evict;
    if (wanted == DURABILITY_FSYNC && check->sync != SYNC_ALWAYS)
        return check->sync == SYNC_LAZY || strstr(info, "\naof_enabled:0") ? &does_not_sync : &hides_settings;
    if (wanted == DURABILITY_REPLICA && strstr(info, "\nconnected_slaves:0"))
        return &has_no_replica;
    return NULL;
}

static void on_settings(const redisReply *settings, void *context)
{
    struct durability_check *check = context;

    if (!settings || settings->elements == 0)
        check->sync = SYNC_UNKNOWN;
    else if (g_str_equal(reply_text(reply_field(settings, "appendonly")), "yes") &&
             g_str_equal(reply_text(reply_field(settings, "appendfsync")), "always") &&
             !g_str_equal(reply_text(reply_field(settings, "no-appendfsync-on-rewrite")), "yes"))
        check->sync = SYNC_ALWAYS;
    else
        check->sync = SYNC_LAZY;
}

static void on_info(const redisReply *info, void *context)
{
    struct durability_check *check = context;
    bool reached = info && !reply_is_error(info, "BUSY") && !reply_is_error(info, "LOADING");

    check->done(reached, reached ? find_fault(check, reply_text(info)) : NULL, check->context);
}

void durability_check(struct durability_check *check)
{
    struct redis_command *settings =
        command_new("CONFIG", "GET", "appendonly", "appendfsync", "no-appendfsync-on-rewrite", NULL);
    struct redis_command *info = command_new("INFO", "memory", "persistence", "replication", NULL);

    settings->expects_errors = info->expects_errors = true; /* a hosted Redis may lack either */
    redis_call(check->redis, settings, on_settings, check);
    redis_call(check->redis, info, on_info, check);
}
