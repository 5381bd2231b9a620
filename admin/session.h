/* session.h: how a command waits for Redis, one call at a time. */
#pragma once

#include "config/config.h"
#include "queue/operate.h"
#include "queue/results.h"

struct session {
    struct event_base *loop;
    struct queue *queue;
    bool answered;
    int64_t count;
};

/* Logs the cause and returns NULL on failure. */
struct session *session_new(const struct config *config);
void session_free(struct session *session);

/* A queue_count_callback, whose context is the session. */
void session_answer(int64_t count, void *session);

/* Returns the count that is next answered. */
int64_t session_await(struct session *session);

/* A walk through one of the hashes in results.h. Starts zeroed, but for the first three. */
struct reply_walk {
    const char *hash;
    void (*on_reply)(struct span reply, void *context); /* which is borrowed, and may come twice */
    void *context;
    bool is_finished;

    /* Private. */
    struct session *session;
    char cursor[REPLIES_CURSOR_SIZE];
};

/* Goes through the next page. Returns false if Redis did not confirm. */
bool session_walk_page(struct session *session, struct reply_walk *walk);

/* How to exit after QUEUE_UNCONFIRMED, whose cause is already logged. */
enum exit_status session_failure(const struct session *session);

typedef struct session session_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(session_handle, session_free)
