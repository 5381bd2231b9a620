#include "redis/durability.h"

#define REPLICA_WAIT_MS 1500
#define LONG_STREAM_BYTES (1024 * 1024)

#define AND_SAVE ", and put the same in redis.conf (or run CONFIG REWRITE)."
#define RUN_SYNC "Run: redis-cli CONFIG SET appendonly yes appendfsync always no-appendfsync-on-rewrite no" AND_SAVE
#define NOT_DURABLE "redis_not_durable"
#define REFUSES_WRITES "redis_refuses_writes"
#define LACKS_REPLICA "redis_lacks_replica"

static const struct durability_fault may_evict = {
    "redis_may_evict", "Redis may evict the queue, because its maxmemory-policy is one of allkeys-*",
    "Run: redis-cli CONFIG SET maxmemory-policy noeviction" AND_SAVE, .is_setting = true
};
static const struct durability_fault hosted_may_evict = {
    "redis_may_evict", "Redis may evict the queue, because its maxmemory-policy is one of allkeys-*",
    "Set maxmemory-policy to noeviction, in redis.conf or with whoever hosts it.", .is_setting = true
};
static const struct durability_fault hides_state = {
    NOT_DURABLE, "Redis does not let us read INFO in full, so it cannot be shown to keep the queue",
    "Allow it with: redis-cli ACL SETUSER <user> +info. Or vouch for it: set redis.durability to unchecked.",
    .is_setting = true
};
static const struct durability_fault hides_settings = {
    NOT_DURABLE, "Redis does not let us read its settings, so it cannot be shown to keep the queue through a crash",
    "Allow it with: redis-cli ACL SETUSER <user> +config|get. Or vouch for it: set redis.durability to unchecked.",
    .is_setting = true
};
static const struct durability_fault is_hosted = {
    NOT_DURABLE, "Redis has no CONFIG command, so it cannot be shown to sync each write to disk",
    "For a hosted Redis, set redis.durability to replica if it has one, or else to unchecked.", .is_setting = true
};
static const struct durability_fault does_not_sync = {
    NOT_DURABLE,
    "Redis does not sync each write to disk (appendonly, appendfsync), so a crash could lose queued intents", RUN_SYNC,
    .is_setting = true
};
static const struct durability_fault has_no_log = { NOT_DURABLE,
                                                    "Redis has no append-only file, so after a crash it would come "
                                                    "back without the queue, and its replicas would copy that",
                                                    RUN_SYNC, .is_setting = true };
static const struct durability_fault log_is_unwritten = {
    NOT_DURABLE, "Redis is still writing its first append-only file, so a crash could lose queued intents",
    "Wait for that to end. If it does not, Redis's log says why.", .is_setting = false
};
static const struct durability_fault has_no_replica = {
    LACKS_REPLICA, "Redis has no replica to confirm writes, which redis.durability \"replica\" needs",
    "Bring a replica back, or set redis.durability to fsync.", .is_setting = false
};
static const struct durability_fault misses_replica = {
    LACKS_REPLICA, "a replica has left Redis, and may be taking its place",
    "Wait for the failover to end, or for the replica to be given up on.", .is_setting = false
};
static const struct durability_fault is_full = {
    "redis_full", "Redis is full (maxmemory), so new intents are answered \"busy\"",
    "Raise maxmemory, or lower queue.max_results. Workers make room as they drain the queue.", .is_full = true
};
static const struct durability_fault cannot_save = {
    REFUSES_WRITES, "Redis refuses writes, because it cannot write to its disk (MISCONF)",
    "Free or mend the disk. Redis's log has the cause.", .is_setting = false
};
static const struct durability_fault wants_replicas = {
    REFUSES_WRITES, "Redis refuses writes, because it has fewer replicas than its min-replicas-to-write (NOREPLICAS)",
    "Bring a replica back, or lower min-replicas-to-write.", .is_setting = false
};
static const struct durability_fault forbids_writes = {
    REFUSES_WRITES, "Redis does not let our user write to the queue (NOPERM)",
    "Give it the rights that the manual lists under \"TLS and rights\", with redis-cli ACL SETUSER.", .is_setting = true
};
static const struct durability_fault refuses_writes = {
    REFUSES_WRITES, "Redis refuses writes to the queue",
    "If the queue's Cluster slot is moving, let that end. Otherwise see Redis's log.", .is_setting = false
};

/* The rest of the text from a field's value on; or "", if INFO has no such field. */
static const char *info_field(const char *info, const char *name)
{
    g_autofree char *start = g_strconcat("\n", name, ":", NULL);
    const char *found = strstr(info, start);

    return found ? found + strlen(start) : "";
}

static int64_t info_integer(const char *info, const char *name)
{
    return g_ascii_strtoll(info_field(info, name), NULL, 10);
}

/* A replica that is still being sent the data, or loading it, is not waited for: it has nothing to be promoted with.
 * One that loads counts as online, and gives itself away by having confirmed none of a long stream. */
static struct sighting replicas_in(const char *info)
{
    struct sighting sighting = { 0 };
    bool is_long = info_integer(info, "master_repl_offset") > LONG_STREAM_BYTES;

    for (const char *line = info; (line = strstr(line + 1, ",state=online,offset="));) {
        const char *lag = strstr(line, ",lag=");

        if (lag && !(is_long && g_str_has_prefix(line, ",state=online,offset=0,")))
            sighting_add(&sighting, 1000 * g_ascii_strtoll(lag + strlen(",lag="), NULL, 10));
    }
    return sighting;
}

/* Once appendonly is switched on, nothing is on disk until a rewrite ends. INFO shows that one like any other, so it
 * is known by what came before, or by having neither of the other causes: the file's growth, and BGREWRITEAOF. */
static bool lacks_log(const struct durability_check *check, const char *info)
{
    if (!info_integer(info, "aof_enabled"))
        return true;
    if (!info_integer(info, "aof_rewrite_in_progress") && !info_integer(info, "aof_rewrite_scheduled"))
        return false;

    int64_t bytes = info_integer(info, "aof_current_size"), base_bytes = MAX(info_integer(info, "aof_base_size"), 1);
    bool has_grown = check->settings.rewrite_percent && bytes > check->settings.rewrite_min_bytes &&
                     bytes * 100 / base_bytes - 100 >= check->settings.rewrite_percent;
    return check->lacked_log ||
           (check->settings.access == SETTINGS_READ && !has_grown && !*info_field(info, "cmdstat_bgrewriteaof"));
}

static const struct durability_fault *find_disk_fault(const struct durability_check *check, const char *info)
{
    bool needs_sync = redis_durability(check->redis) == DURABILITY_FSYNC;
    bool has_log = info_integer(info, "aof_enabled");

    /* Whoever hosts a Redis replaces a crashed primary with a replica, and may offer no append-only file. */
    if (check->settings.access == SETTINGS_ABSENT)
        return needs_sync ? &is_hosted : NULL;
    if (check->settings.access == SETTINGS_FORBIDDEN && (needs_sync || !has_log))
        return &hides_settings;
    if (needs_sync && !check->settings.syncs_always)
        return &does_not_sync;
    if (!has_log)
        return &has_no_log;
    return check->lacked_log ? &log_is_unwritten : NULL;
}

/* What the operator must change comes before what may pass. */
static const struct durability_fault *find_fault(const struct durability_check *check, const char *info, int replicas)
{
    enum durability wanted = redis_durability(check->redis);
    const char *eviction = *check->settings.eviction ? check->settings.eviction : info_field(info, "maxmemory_policy");

    if (g_str_has_prefix(eviction, "allkeys-"))
        return check->settings.access == SETTINGS_ABSENT ? &hosted_may_evict : &may_evict;
    if (wanted == DURABILITY_UNCHECKED || check->write_fault == &forbids_writes)
        return check->write_fault;
    if (!*eviction || !*info_field(info, "role"))
        return &hides_state;

    const struct durability_fault *disk_fault = find_disk_fault(check, info);
    if (disk_fault)
        return disk_fault;
    if (wanted == DURABILITY_REPLICA && replicas < check->replicas_to_confirm)
        return replicas ? &misses_replica : &has_no_replica;
    return check->write_fault;
}

static void on_settings(const redisReply *reply, void *context)
{
    struct durability_check *check = context;

    check->is_unanswered = !reply;
    if (!reply)
        return;
    check->settings.access = reply->elements                   ? SETTINGS_READ
                             : reply_is_error(reply, "NOPERM") ? SETTINGS_FORBIDDEN
                                                               : SETTINGS_ABSENT;
    check->settings.syncs_always = g_str_equal(reply_text(reply_field(reply, "appendonly")), "yes") &&
                                   g_str_equal(reply_text(reply_field(reply, "appendfsync")), "always") &&
                                   !g_str_equal(reply_text(reply_field(reply, "no-appendfsync-on-rewrite")), "yes");
    g_strlcpy(check->settings.eviction, reply_text(reply_field(reply, "maxmemory-policy")),
              sizeof check->settings.eviction);
    check->settings.rewrite_min_bytes = reply_integer(reply_field(reply, "auto-aof-rewrite-min-size"));
    check->settings.rewrite_percent = reply_integer(reply_field(reply, "auto-aof-rewrite-percentage"));
}

static void on_write(const redisReply *reply, void *context)
{
    struct durability_check *check = context;

    check->is_unanswered = check->is_unanswered || !reply;
    check->write_fault = !reply || reply->type != REDIS_REPLY_ERROR ? NULL
                         : reply_is_error(reply, "OOM")             ? &is_full
                         : reply_is_error(reply, "MISCONF")         ? &cannot_save
                         : reply_is_error(reply, "NOREPLICAS")      ? &wants_replicas
                         : reply_is_error(reply, "NOPERM")          ? &forbids_writes
                                                                    : &refuses_writes;
}

static void on_info(const redisReply *reply, void *context)
{
    struct durability_check *check = context;
    const char *info = reply ? reply_text(reply) : "";
    bool is_demoted = g_str_has_prefix(info_field(info, "role"), "slave");

    if (is_demoted)
        redis_leave_demoted(check->redis);
    if (!reply || is_demoted || check->is_unanswered) {
        check->done(false, NULL, check->context);
        return;
    }

    struct sighting present = replicas_in(info);
    replicas_note(redis_replicas(check->redis), &present);
    check->replicas_to_confirm = replicas_expected(redis_replicas(check->redis));
    check->lacked_log = lacks_log(check, info);
    check->done(true, find_fault(check, info, present.count), check->context);
}

static void ask(struct durability_check *check, struct redis_command *command, redis_callback *done)
{
    command->expects_errors = true;
    redis_call(check->redis, command, done, check);
}

void durability_check(struct durability_check *check)
{
    ask(check,
        command_new("CONFIG", "GET", "appendonly", "appendfsync", "no-appendfsync-on-rewrite", "maxmemory-policy",
                    "auto-aof-rewrite-min-size", "auto-aof-rewrite-percentage", NULL),
        on_settings);
    /* Redis refuses or redirects this as it would any write. As the key does not exist, it writes nothing. */
    ask(check, command_new("SET", redis_key(check->redis), "", "XX", NULL), on_write);
    ask(check, command_new("INFO", "memory", "persistence", "replication", "commandstats", NULL), on_info);
}

static void on_confirmed(const redisReply *reply, void *context)
{
    const struct confirmation *confirmation = context;
    const char *failure = !reply ? redis_failure(confirmation->check->redis)
                          : reply_integer(reply) < confirmation->replicas
                              ? "a replica did not confirm the write in time"
                              : NULL;

    confirmation->done(failure, confirmation->context);
}

void durability_confirm(struct confirmation *confirmation)
{
    struct redis *redis = confirmation->check->redis;

    if (redis_durability(redis) != DURABILITY_REPLICA) {
        confirmation->done(NULL, confirmation->context);
        return;
    }

    struct redis_command *wait = command_new("WAIT", NULL);
    confirmation->replicas = MAX(confirmation->check->replicas_to_confirm, replicas_expected(redis_replicas(redis)));
    command_add_integer(wait, confirmation->replicas);
    command_add_integer(wait, REPLICA_WAIT_MS);
    redis_call(redis, wait, on_confirmed, confirmation);
}
