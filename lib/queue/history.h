/* history.h: a worker's hold on Redis's history, by which it learns that Redis has gone back. See history.lua. */
#pragma once

#include "queue/queue.h"

/* Starts zeroed. For one call at a time. */
struct history {
    int64_t id;     /* changes whenever Redis may have lost writes */
    char token[64]; /* where this worker left off */
    int generation; /* of the connection that gave the token */
};

/* For this folder: what follow_history takes, and what it returns at the start of a script's reply. */
void command_add_history(struct redis_command *command, const struct queue *queue, const struct history *history);
struct history reply_history(const redisReply *reply, const struct queue *queue);
