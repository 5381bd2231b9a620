#include "redis/sentinel.h"

#define SENTINEL_DEADLINE_MS 1000

struct sentinel {
    struct event_base *loop;
    const struct redis_config *config;
    struct ssl_ctx_st *tls;
    char *password;
    sentinel_callback *on_answer;
    void *context;
    struct link *link; /* while a question is out */
    enum {
        AWAITING_AUTH,
        AWAITING_PRIMARY,
        AWAITING_REPLICAS
    } awaiting;
    struct sentinel_answer answer;
    guint current, untried;
};

static void ask_current(struct sentinel *sentinel);

static const struct address *current_address(const struct sentinel *sentinel)
{
    return &g_array_index(sentinel->config->sentinels, struct address, sentinel->current);
}

static void on_lost(const char *cause, bool is_misconfigured, void *owner)
{
    struct sentinel *sentinel = owner;
    g_autofree char *failure = g_strdup_printf("Sentinel at %s: %s", current_address(sentinel)->text, cause);

    g_clear_pointer(&sentinel->link, link_close);
    sentinel->current = (sentinel->current + 1) % sentinel->config->sentinels->len;
    sentinel->answer.is_misconfigured = sentinel->answer.is_misconfigured && is_misconfigured;
    if (--sentinel->untried) {
        ask_current(sentinel);
        return;
    }
    sentinel->answer.failure = failure;
    sentinel->on_answer(&sentinel->answer, sentinel->context);
}

static bool read_address(struct address *address, const redisReply *host, const redisReply *port)
{
    return address_set(address, reply_text(host), (int)reply_integer(port));
}

/* Until a Sentinel names a promoted replica as the primary, it lists it here with its link still "ok". So even a
 * program that has only just started knows to expect it. One server may be listed under several addresses. */
static void read_replicas(struct sentinel_answer *answer, const redisReply *list)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < list->elements; i++) {
        const redisReply *replica = list->element[i];
        struct address address;

        if (read_address(&address, reply_field(replica, "ip"), reply_field(replica, "port")) &&
            !g_str_equal(address.text, answer->primary.text) &&
            g_str_equal(reply_text(reply_field(replica, "master-link-status")), "ok") &&
            g_hash_table_add(seen, (char *)reply_text(reply_field(replica, "runid"))))
            sighting_add(&answer->replicas, reply_integer(reply_field(replica, "last-ok-ping-reply")));
    }
}

static void on_reply(const redisReply *reply, void *owner)
{
    struct sentinel *sentinel = owner;

    if (sentinel->awaiting == AWAITING_REPLICAS) {
        read_replicas(&sentinel->answer, reply); /* none, if we may not ask: the primary's own list must then do */
        g_clear_pointer(&sentinel->link, link_close);
        sentinel->on_answer(&sentinel->answer, sentinel->context);
    } else if (reply->type == REDIS_REPLY_ERROR) {
        on_lost(reply->str, reply_blames_settings(reply), sentinel);
    } else if (sentinel->awaiting == AWAITING_AUTH) {
        sentinel->awaiting = AWAITING_PRIMARY;
    } else if (read_address(&sentinel->answer.primary, reply_at(reply, 0), reply_at(reply, 1))) {
        sentinel->awaiting = AWAITING_REPLICAS;
    } else {
        on_lost("it watches no primary by the name in redis.master_name", false, sentinel);
    }
}

static void send_and_free(struct link *link, struct redis_command *command)
{
    link_send(link, command, false);
    command_free(command);
}

static void ask_current(struct sentinel *sentinel)
{
    const struct redis_config *config = sentinel->config;
    const struct address *address = current_address(sentinel);

    sentinel->link =
        link_open(sentinel->loop, &(struct link_options){ *address, sentinel->tls, tls_name_of(config, address),
                                                          SENTINEL_DEADLINE_MS, on_reply, on_lost, sentinel });
    sentinel->awaiting = sentinel->password ? AWAITING_AUTH : AWAITING_PRIMARY;
    if (sentinel->password)
        send_and_free(sentinel->link, command_new("AUTH", sentinel->password, NULL));
    send_and_free(sentinel->link, command_new("SENTINEL", "get-master-addr-by-name", config->master_name, NULL));
    send_and_free(sentinel->link, command_new("SENTINEL", "replicas", config->master_name, NULL));
}

void sentinel_ask(struct sentinel *sentinel)
{
    if (sentinel->link)
        return;
    sentinel->untried = sentinel->config->sentinels->len;
    sentinel->answer = (struct sentinel_answer){ .is_misconfigured = true };
    ask_current(sentinel);
}

struct sentinel *sentinel_new(struct event_base *loop, const struct redis_config *config, struct ssl_ctx_st *tls,
                              char *password, sentinel_callback *on_answer, void *context)
{
    struct sentinel sentinel = { loop, config, tls, password, on_answer, context, .link = NULL };

    return g_memdup2(&sentinel, sizeof sentinel);
}

void sentinel_free(struct sentinel *sentinel)
{
    g_clear_pointer(&sentinel->link, link_close);
    g_free(sentinel->password);
    g_free(sentinel);
}

const char *tls_name_of(const struct redis_config *config, const struct address *server)
{
    const char *configured = config->url.address.host;

    return g_hostname_is_ip_address(server->host) && !g_hostname_is_ip_address(configured) ? configured : server->host;
}
