/* link.h: one socket to one Redis server or Sentinel, over TCP, TLS or a unix socket, with a deadline. */
#pragma once

#include <event2/event.h>

#include "redis/command.h"
#include "redis/settings.h"

struct link;
struct ssl_ctx_st;

struct link_options {
    struct address address;
    struct ssl_ctx_st *tls; /* or NULL */
    const char *tls_name;   /* that the certificate must bear */
    int deadline_ms;        /* for the oldest unanswered command, connecting included */

    /* Replies arrive in order, and are borrowed. After on_lost the owner must close the link. Either may close it. */
    void (*on_reply)(const redisReply *reply, void *owner);
    void (*on_lost)(const char *cause, bool is_misconfigured, void *owner);
    void *owner;
};

/* Commands may be sent at once. No callback runs before the loop's next turn. */
struct link *link_open(struct event_base *loop, const struct link_options *options);
void link_send(struct link *link, const struct redis_command *command, bool with_source);
void link_close(struct link *link);

/* Verifies against the CA file, or else the system's authorities, and shows our certificate if there is one. Logs the
 * cause and returns NULL on failure. */
struct ssl_ctx_st *link_tls_new(const struct redis_config *config);
void link_tls_free(struct ssl_ctx_st *tls);
