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
    guint current, untried;
};

static void ask_current(struct sentinel *sentinel);

static const struct address *current_address(const struct sentinel *sentinel)
{
    return &g_array_index(sentinel->config->sentinels, struct address, sentinel->current);
}

static void on_lost(const char *cause, bool is_distrusted, void *owner)
{
    struct sentinel *sentinel = owner;
    g_autofree char *failure = g_strdup_printf("Sentinel at %s: %s", current_address(sentinel)->text, cause);

    g_clear_pointer(&sentinel->link, link_close);
    sentinel->current = (sentinel->current + 1) % sentinel->config->sentinels->len;
    if (--sentinel->untried)
        ask_current(sentinel);
    else
        sentinel->on_answer(NULL, failure, sentinel->context);
}

static void on_reply(const redisReply *reply, void *owner)
{
    struct sentinel *sentinel = owner;
    struct address primary;

    if (reply->type == REDIS_REPLY_STATUS)
        return; /* to AUTH */
    if (reply->type == REDIS_REPLY_ERROR) {
        on_lost(reply->str, false, sentinel);
    } else if (!address_set(&primary, reply_text(reply_at(reply, 0)), (int)reply_integer(reply_at(reply, 1)))) {
        on_lost("it watches no primary by the name in redis.master_name", false, sentinel);
    } else {
        g_clear_pointer(&sentinel->link, link_close);
        sentinel->on_answer(&primary, NULL, sentinel->context);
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
    if (sentinel->password)
        send_and_free(sentinel->link, command_new("AUTH", sentinel->password, NULL));
    send_and_free(sentinel->link, command_new("SENTINEL", "get-master-addr-by-name", config->master_name, NULL));
}

void sentinel_ask(struct sentinel *sentinel)
{
    if (sentinel->link)
        return;
    sentinel->untried = sentinel->config->sentinels->len;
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
