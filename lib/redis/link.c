#include "redis/link.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/background.h"
#include "core/log.h"
#include "core/loop.h"

#define CONNECT_TIMEOUT_US 1500000 /* for each address of a host */
#define MAX_SINGLE_IO_BYTES (1024 * 1024)

struct link {
    struct link_options options;
    struct event_base *loop;
    struct background *dialling;
    struct evbuffer *early; /* commands sent while dialling */
    struct bufferevent *socket;
    redisReader *reader;
    struct event *deadline;
    int unanswered;
    bool has_heard, closed;
};

struct dial {
    struct address address;
    int fd;
    const char *failure;
};

static void dial_one(struct dial *dial, const struct sockaddr *peer, socklen_t length)
{
    struct timeval timeout = { CONNECT_TIMEOUT_US / G_USEC_PER_SEC, CONNECT_TIMEOUT_US % G_USEC_PER_SEC };
    int fd = socket(peer->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
        connect(fd, peer, length) == 0) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        evutil_make_socket_nonblocking(fd);
        dial->fd = fd;
        return;
    }
    dial->failure = g_strerror(errno == EINPROGRESS ? ETIMEDOUT : errno);
    if (fd >= 0)
        close(fd);
}

static void dial_any(void *job)
{
    struct dial *dial = job;

    if (dial->address.port == 0) {
        struct sockaddr_un path = { .sun_family = AF_UNIX };
        g_strlcpy(path.sun_path, dial->address.host, sizeof path.sun_path);
        dial_one(dial, (struct sockaddr *)&path, sizeof path);
        return;
    }

    g_autofree char *port = g_strdup_printf("%d", dial->address.port);
    struct addrinfo *found;
    int error = getaddrinfo(dial->address.host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (error) {
        dial->failure = gai_strerror(error);
        return;
    }
    for (const struct addrinfo *each = found; each && dial->fd < 0; each = each->ai_next)
        dial_one(dial, each->ai_addr, each->ai_addrlen);
    freeaddrinfo(found);
}

static void dial_free(void *job)
{
    struct dial *dial = job;

    if (dial->fd >= 0)
        close(dial->fd);
    g_free(dial);
}

static void lose(struct link *link, const char *cause)
{
    link->options.on_lost(cause, false, link->options.owner);
}

static void on_deadline(evutil_socket_t unused, short what, void *link)
{
    lose(link, "no reply in time");
}

static void deliver_replies(struct link *link)
{
    void *reply;

    while (!link->closed) {
        if (redisReaderGetReply(link->reader, &reply) != REDIS_OK) {
            lose(link, "what it sends is not the Redis protocol");
            return;
        }
        if (!reply)
            return;
        if (link->unanswered == 0) {
            lose(link, "it sent a reply to nothing");
        } else {
            if (--link->unanswered)
                timer_start(link->deadline, link->options.deadline_ms);
            else
                event_del(link->deadline);
            link->options.on_reply(reply, link->options.owner);
        }
        freeReplyObject(reply);
    }
}

static void on_readable(struct bufferevent *socket, void *context)
{
    struct link *link = g_rc_box_acquire(context); /* a callback may close it */
    struct evbuffer *input = bufferevent_get_input(socket);
    size_t length = evbuffer_get_length(input);

    link->has_heard = true;
    redisReaderFeed(link->reader, (const char *)evbuffer_pullup(input, -1), length);
    evbuffer_drain(input, length);
    deliver_replies(link);
    g_rc_box_release(link);
}

/* Under TLS 1.3 a server turns our certificate down only after the handshake, and our first write may fail before its
 * alert is read. Having been asked for one, and then dropped without a word, is the sign that always shows. */
static bool was_turned_down(const struct link *link, SSL *ssl)
{
    bool was_asked = SSL_get_sigalgs(ssl, -1, NULL, NULL, NULL, NULL, NULL) > 0;

    return was_asked && !link->has_heard;
}

static void on_socket_event(struct bufferevent *socket, short what, void *context)
{
    struct link *link = context;
    const char *cause = what & BEV_EVENT_EOF || !errno ? "it closed the connection" : g_strerror(errno);
    g_autofree char *refusal = NULL;

    if (what & BEV_EVENT_CONNECTED)
        return;
    if (link->options.tls) {
        SSL *ssl = bufferevent_openssl_get_ssl(socket);
        long verdict = SSL_get_verify_result(ssl);
        const char *reason = ERR_reason_error_string(bufferevent_get_openssl_error(socket));

        ERR_clear_error(); /* libpq shares this thread's error queue */
        cause = reason ? reason : cause;
        if (verdict != X509_V_OK)
            refusal = g_strdup_printf("its TLS certificate was refused: %s", X509_verify_cert_error_string(verdict));
        else if (was_turned_down(link, ssl))
            refusal = g_strdup_printf("it wants a client certificate that it trusts, in redis.cert_file (%s)", cause);
    }
    link->options.on_lost(refusal ? refusal : cause, refusal != NULL, link->options.owner);
}

static struct bufferevent *wrap_socket(struct link *link, int fd)
{
    if (!link->options.tls)
        return bufferevent_socket_new(link->loop, fd, BEV_OPT_CLOSE_ON_FREE);

    SSL *ssl = SSL_new(link->options.tls);
    SSL_set1_host(ssl, link->options.tls_name);
    if (!g_hostname_is_ip_address(link->options.tls_name))
        SSL_set_tlsext_host_name(ssl, link->options.tls_name);
    return bufferevent_openssl_socket_new(link->loop, fd, ssl, BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE);
}

static void on_dialled(void *job, void *context)
{
    struct dial *dial = job;
    struct link *link = context;

    link->dialling = NULL;
    if (dial->fd < 0) {
        lose(link, dial->failure);
        return;
    }
    link->socket = wrap_socket(link, dial->fd);
    dial->fd = -1;
    bufferevent_set_max_single_write(link->socket, MAX_SINGLE_IO_BYTES);
    bufferevent_priority_set(link->socket, PRIORITY_URGENT); /* so that Redis works while we do */
    bufferevent_write_buffer(link->socket, link->early);
    bufferevent_setcb(link->socket, on_readable, NULL, on_socket_event, link);
    bufferevent_enable(link->socket, EV_READ);
}

struct link *link_open(struct event_base *loop, const struct link_options *options)
{
    struct link *link = g_rc_box_new0(struct link);
    struct dial dial = { .address = options->address, .fd = -1 };

    link->options = *options;
    link->loop = loop;
    link->early = evbuffer_new();
    link->reader = redisReaderCreate();
    link->deadline = evtimer_new(loop, on_deadline, link);
    link->dialling = background_start(loop, g_memdup2(&dial, sizeof dial), dial_any, dial_free, on_dialled, link);
    return link;
}

void link_send(struct link *link, const struct redis_command *command, bool with_source)
{
    struct evbuffer *output = link->socket ? bufferevent_get_output(link->socket) : link->early;
    g_autoptr(GString) head = command_head(command, with_source);

    evbuffer_add(output, head->str, head->len);
    evbuffer_add(output, command->arguments->str, command->arguments->len);
    if (link->socket)
        socket_write_now(link->socket);
    if (link->unanswered++ == 0) {
        event_base_update_cache_time(link->loop);
        timer_start(link->deadline, link->options.deadline_ms);
    }
}

void link_close(struct link *link)
{
    link->closed = true;
    g_clear_pointer(&link->dialling, background_abandon);
    g_clear_pointer(&link->socket, bufferevent_free);
    evbuffer_free(link->early);
    redisReaderFree(link->reader);
    event_free(link->deadline);
    g_rc_box_release(link);
}

static bool load_certificates(SSL_CTX *tls, const struct redis_config *config)
{
    const char *key_file = config->key_file ? config->key_file : config->cert_file;

    SSL_CTX_set_default_passwd_cb_userdata(tls, ""); /* or an encrypted key would prompt on the terminal */
    if (!(config->ca_file ? SSL_CTX_load_verify_file(tls, config->ca_file) : SSL_CTX_set_default_verify_paths(tls)))
        log_error("could not read PEM certificates from %s", config->ca_file ? config->ca_file : "the system's store");
    else if (config->cert_file && !SSL_CTX_use_certificate_chain_file(tls, config->cert_file))
        log_error("could not read a PEM certificate from %s (redis.cert_file)", config->cert_file);
    else if (key_file &&
             !(SSL_CTX_use_PrivateKey_file(tls, key_file, SSL_FILETYPE_PEM) && SSL_CTX_check_private_key(tls)))
        log_error("could not read the certificate's key, as unencrypted PEM, from %s (redis.key_file)", key_file);
    else
        return true;
    return false;
}

struct ssl_ctx_st *link_tls_new(const struct redis_config *config)
{
    SSL_CTX *tls = SSL_CTX_new(TLS_client_method());

    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
    if (!load_certificates(tls, config))
        g_clear_pointer(&tls, SSL_CTX_free);
    return tls;
}

void link_tls_free(struct ssl_ctx_st *tls)
{
    SSL_CTX_free(tls);
}
