#include "queue/history.h"

void command_add_history(struct redis_command *command, const struct queue *queue, const struct history *history)
{
    command_add(command, history->token);
    command_add(command, history->generation && history->generation == redis_generation(queue->redis) ? "" : "new");
}

struct history reply_history(const redisReply *reply, const struct queue *queue)
{
    struct history history = { reply_integer(reply_at(reply, 0)), .generation = redis_generation(queue->redis) };

    g_strlcpy(history.token, reply_text(reply_at(reply, 1)), sizeof history.token);
    return history;
}
