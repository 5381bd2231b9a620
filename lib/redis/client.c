#include "redis/client.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/secret.h"
#include "redis/cluster.h"
#include "redis/sentinel.h"

#define DEADLINE_MS 3000
#define SENTINEL_RECHECK_MS 1000 /* a deposed primary goes on taking writes for some seconds */
#define MAX_REDIRECTS 2
#define OLDEST_MAJOR_VERSION 7

enum redis_state {
    REDIS_IDLE,        /* a call to be made */
    REDIS_LOCATING,    /* a Sentinel, for the primary's address */
    REDIS_GREETING,    /* the server, to show that it is the primary for our key */
    REDIS_READY,       /* nothing */
    REDIS_BACKING_OFF, /* a timer */
};

struct call {
    struct redis_command *command;
    redis_callback *done;
    void *context;
};

struct redis {
    struct event_base *loop;
    const struct redis_config *config;
    const char *key;
    char *password;
    struct ssl_ctx_st *tls;
    struct sentinel *sentinel;

    enum redis_state state;
    struct link *link;
    struct address address;
    GQueue held, sent;    /* calls that wait for a connection, and for their reply */
    struct event *timer;  /* ends a back-off; while ready, asks the Sentinels again */
    struct event *unheld; /* fails the held calls */

    GArray *nodes; /* redis.url, and every other node that a Cluster has told of */
    guint next_node, tries_left, redirects_left;
    int failures, generation;
    bool is_cluster, is_misconfigured;
    struct outage outage;

    struct replicas replicas;
    struct address replicas_of;
};

static void dial(struct redis *redis, const struct address *address);
static void locate(struct redis *redis);

static void call_free(void *call)
{
    command_free(((struct call *)call)->command);
    g_free(call);
}

static void call_finish(struct call *call, const redisReply *reply)
{
    if (call->done)
        call->done(reply, call->context);
    call_free(call);
}

/* Calls that the callbacks make are not among those failed. */
static void fail_calls(GQueue *calls)
{
    GQueue failed = *calls;

    g_queue_init(calls);
    while (failed.length)
        call_finish(g_queue_pop_head(&failed), NULL);
}

static void transmit(struct redis *redis, struct call *call, bool with_source)
{
    link_send(redis->link, call->command, with_source);
    g_queue_push_tail(&redis->sent, call);
}

static void on_held_too_long(evutil_socket_t unused, short what, void *context)
{
    struct redis *redis = context;

    if (redis->state != REDIS_BACKING_OFF)
        outage_report(&redis->outage, "Redis at %s: no reply in time", redis->address.text);
    fail_calls(&redis->held);
}

static void back_off(struct redis *redis)
{
    redis->state = REDIS_BACKING_OFF;
    timer_start(redis->timer, backoff_ms(&redis->failures));
    event_del(redis->unheld);
    fail_calls(&redis->held);
}

static void dial_next_node(struct redis *redis)
{
    redis->tries_left--;
    redis->redirects_left = MAX_REDIRECTS;
    dial(redis, &g_array_index(redis->nodes, struct address, redis->next_node++ % redis->nodes->len));
}

/* Ends the connection, and goes on to `moved_to` or else to whatever is left to try. */
static void disconnect(struct redis *redis, const char *cause, const struct address *moved_to)
{
    bool was_ready = redis->state == REDIS_READY;

    g_clear_pointer(&redis->link, link_close);
    if (was_ready) {
        /* A server may close an idle connection, and that is no outage. */
        if (redis->sent.length)
            outage_report(&redis->outage, "Redis at %s: %s", redis->address.text, cause);
        redis->state = REDIS_BACKING_OFF;
        timer_start(redis->timer, backoff_ms(&redis->failures));
        fail_calls(&redis->sent);
        return;
    }

    g_queue_clear_full(&redis->sent, call_free);
    if (moved_to && redis->redirects_left) {
        redis->redirects_left--;
        dial(redis, moved_to);
    } else if (redis->tries_left) {
        dial_next_node(redis);
    } else {
        if (outage_report(&redis->outage, "could not connect to Redis at %s: %s", redis->address.text, cause))
            log_hint("Check that Redis is running, and the redis.* settings: url, and any password or certificate.");
        back_off(redis);
    }
}

void redis_leave_demoted(struct redis *redis)
{
    outage_report(&redis->outage, "Redis at %s: it is no longer the primary", redis->address.text);
    disconnect(redis, "it is no longer the primary", NULL);
}

static void on_lost(const char *cause, bool is_misconfigured, void *owner)
{
    struct redis *redis = owner;

    redis->is_misconfigured = is_misconfigured;
    disconnect(redis, cause, NULL);
}

static void on_cluster_slots(const redisReply *ranges, void *context)
{
    struct redis *redis = context;

    if (!ranges || ranges->type != REDIS_REPLY_ARRAY)
        return;
    g_array_set_size(redis->nodes, 1);
    cluster_list_nodes(ranges, redis->nodes);

    struct sighting listed = cluster_replicas(ranges, redis->key);
    replicas_note(redis_replicas(redis), &listed);
}

static void on_hello(const redisReply *hello, void *context)
{
    struct redis *redis = context;

    redis->is_cluster = g_str_equal(reply_text(reply_field(hello, "mode")), "cluster");
    if (reply_integer(reply_field(hello, "version")) < OLDEST_MAJOR_VERSION) {
        redis->is_misconfigured = true;
        disconnect(redis, "it is older than Redis 7.0", NULL);
    } else if (!redis->is_cluster && !g_str_equal(reply_text(reply_field(hello, "role")), "master")) {
        disconnect(redis, "it is not the primary", NULL);
    }
}

static void on_greeted(const redisReply *reply, void *context)
{
    struct redis *redis = context;

    redis->state = REDIS_READY;
    redis->generation++;
    event_del(redis->unheld);
    if (redis->sentinel)
        timer_start(redis->timer, SENTINEL_RECHECK_MS);
    if (redis->is_cluster) {
        struct redis_command *slots = command_new("CLUSTER", "SLOTS", NULL);
        slots->expects_errors = true;
        redis_call(redis, slots, on_cluster_slots, redis);
    }
    while (redis->held.length)
        transmit(redis, g_queue_pop_head(&redis->held), false);
}

/* While a slot migrates its keys are on two nodes. We never follow ASK, and so wait until they are together again. */
static bool is_migrating(const redisReply *reply)
{
    return reply_is_error(reply, "ASK ") || reply_is_error(reply, "TRYAGAIN ");
}

static bool means_wrong_server(const redisReply *reply)
{
    return reply_is_error(reply, "MOVED ") || reply_is_error(reply, "READONLY ") ||
           reply_is_error(reply, "UNBLOCKED ") || reply_is_error(reply, "CLUSTERDOWN ");
}

/* Such an error says nothing about the command. */
static bool is_occupied(const redisReply *reply)
{
    return reply_is_error(reply, "BUSY ") || reply_is_error(reply, "LOADING ");
}

static void leave_server(struct redis *redis, const redisReply *error)
{
    struct address target;
    bool moved =
        reply_is_error(error, "MOVED ") && address_parse(&target, strrchr(error->str, ' ') + 1, redis->address.host);

    redis->is_misconfigured = reply_blames_settings(error);
    /* An unknown command is echoed with its arguments, and HELLO's include the password. */
    disconnect(redis,
               reply_is_error(error, "ERR unknown command") ? "it does not know the commands of Redis 7.0"
               : reply_is_error(error, "NOAUTH")            ? "NOAUTH it needs a password"
                                                            : error->str,
               moved ? &target : NULL);
}

static void on_reply(const redisReply *reply, void *owner)
{
    struct redis *redis = owner;
    bool is_error = reply->type == REDIS_REPLY_ERROR, is_greeting = redis->state == REDIS_GREETING;

    if (is_error && (is_greeting ? !is_migrating(reply) : means_wrong_server(reply))) {
        leave_server(redis, reply);
        return;
    }

    struct call *call = g_queue_pop_head(&redis->sent);
    if (reply_is_error(reply, "NOSCRIPT")) {
        transmit(redis, call, true);
    } else if (is_greeting || (is_error && call->command->expects_errors && !is_occupied(reply))) {
        call_finish(call, reply);
    } else if (is_error) {
        outage_report(&redis->outage, "Redis at %s answered: %s", redis->address.text, reply->str);
        call_finish(call, NULL);
    } else {
        redis->failures = 0;
        outage_end(&redis->outage, "Redis answers again");
        call_finish(call, reply);
    }
}

static struct call *call_new(struct redis_command *command, redis_callback *done, void *context)
{
    return g_memdup2(&(struct call){ command, done, context }, sizeof(struct call));
}

static void dial(struct redis *redis, const struct address *address)
{
    const struct redis_url *url = &redis->config->url;
    struct redis_command *hello = command_new("HELLO", "2", NULL);

    redis->state = REDIS_GREETING;
    redis->address = *address;
    redis->is_misconfigured = false;
    redis->link = link_open(redis->loop,
                            &(struct link_options){ *address, redis->tls, tls_name_of(redis->config, &redis->address),
                                                    DEADLINE_MS, on_reply, on_lost, redis });
    if (redis->password) {
        command_add(hello, "AUTH");
        command_add(hello, url->user ? url->user : "default");
        command_add(hello, redis->password);
    }
    transmit(redis, call_new(hello, on_hello, redis), false);
    if (url->database) {
        struct redis_command *select = command_new("SELECT", NULL);
        command_add_integer(select, url->database);
        transmit(redis, call_new(select, NULL, NULL), false);
    }
    /* A Cluster node answers MOVED unless the key is its own. */
    transmit(redis, call_new(command_new("EXISTS", redis->key, NULL), on_greeted, redis), false);
}

static void on_sentinel_answer(const struct sentinel_answer *answer, void *context)
{
    struct redis *redis = context;

    if (answer->failure) {
        if (redis->state == REDIS_LOCATING) {
            redis->is_misconfigured = answer->is_misconfigured;
            outage_report(&redis->outage, "could not find the Redis primary: %s", answer->failure);
            back_off(redis);
        }
        return;
    }
    if (redis->state == REDIS_LOCATING)
        dial(redis, &answer->primary);
    if (g_str_equal(answer->primary.text, redis->address.text))
        replicas_note(redis_replicas(redis), &answer->replicas);
    else if (redis->state == REDIS_READY)
        disconnect(redis, "it is no longer the primary", NULL);
}

static void locate(struct redis *redis)
{
    if (redis->sentinel) {
        redis->state = REDIS_LOCATING;
        sentinel_ask(redis->sentinel);
    } else {
        redis->tries_left = redis->nodes->len;
        dial_next_node(redis);
    }
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
    struct redis *redis = context;

    if (redis->state == REDIS_READY) {
        sentinel_ask(redis->sentinel);
        timer_start(redis->timer, SENTINEL_RECHECK_MS);
    } else if (redis->held.length) {
        locate(redis);
    } else {
        redis->state = REDIS_IDLE;
    }
}

void redis_call(struct redis *redis, struct redis_command *command, redis_callback *done, void *context)
{
    struct call *call = call_new(command, done, context);

    if (redis->state == REDIS_READY) {
        transmit(redis, call, false);
        return;
    }
    if (redis->state == REDIS_IDLE)
        locate(redis);
    if (!redis->held.length)
        timer_start(redis->unheld, DEADLINE_MS + 500);
    g_queue_push_tail(&redis->held, call);
}

static bool read_credentials(struct redis *redis)
{
    const struct redis_config *config = redis->config;
    char *sentinel_password;

    if (config->url.tls)
        redis->tls = link_tls_new(config);
    if ((config->url.tls && !redis->tls) || !secret_read(config->password_file, &redis->password))
        return false;
    if (!redis->password)
        redis->password = g_strdup(config->url.password);
    if (!config->sentinels)
        return true;
    if (!secret_read(config->sentinel_password_file, &sentinel_password))
        return false;
    redis->sentinel = sentinel_new(redis->loop, config, redis->tls, sentinel_password, on_sentinel_answer, redis);
    return true;
}

struct redis *redis_new(struct event_base *loop, const struct redis_config *config, const char *key)
{
    struct redis *redis = g_new0(struct redis, 1);

    redis->loop = loop;
    redis->config = config;
    redis->key = key;
    redis->address = config->sentinels ? g_array_index(config->sentinels, struct address, 0) : config->url.address;
    redis->timer = evtimer_new(loop, on_timer, redis);
    redis->unheld = evtimer_new(loop, on_held_too_long, redis);
    redis->nodes = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(struct address)), config->url.address);
    if (!read_credentials(redis))
        g_clear_pointer(&redis, redis_free);
    return redis;
}

void redis_free(struct redis *redis)
{
    g_clear_pointer(&redis->link, link_close);
    g_clear_pointer(&redis->sentinel, sentinel_free);
    g_clear_pointer(&redis->tls, link_tls_free);
    g_queue_clear_full(&redis->held, call_free);
    g_queue_clear_full(&redis->sent, call_free);
    event_free(redis->timer);
    event_free(redis->unheld);
    g_array_unref(redis->nodes);
    g_free(redis->password);
    g_free(redis);
}

const char *redis_failure(const struct redis *redis)
{
    return redis->outage.cause;
}

enum exit_status redis_failure_status(const struct redis *redis)
{
    return redis->is_misconfigured ? EXIT_BAD_INPUT : EXIT_UNAVAILABLE;
}

int redis_generation(const struct redis *redis)
{
    return redis->state == REDIS_READY ? redis->generation : 0;
}

enum durability redis_durability(const struct redis *redis)
{
    if (redis->config->durability != DURABILITY_DEFAULT)
        return redis->config->durability;
    return redis->sentinel || redis->is_cluster ? DURABILITY_REPLICA : DURABILITY_FSYNC;
}

const char *redis_key(const struct redis *redis)
{
    return redis->key;
}

/* It outlasts a connection, since a failover may well cut ours. */
struct replicas *redis_replicas(struct redis *redis)
{
    if (!g_str_equal(redis->replicas_of.text, redis->address.text)) {
        redis->replicas = (struct replicas){ 0 };
        redis->replicas_of = redis->address;
    }
    return &redis->replicas;
}

void redis_keep_quiet(struct redis *redis)
{
    redis->outage.quiet_until_ms = INT64_MAX;
}
