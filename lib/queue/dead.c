#include "queue/dead.h"

#include "list_dead_script.h"
#include "queue/request.h"
#include "take_dead_script.h"

static void on_listed(const redisReply *reply, const struct request *request)
{
    int count = reply ? (int)reply->elements : QUEUE_UNCONFIRMED;
    g_autofree struct dead_letter *letters = g_new(struct dead_letter, MAX(count, 1));

    for (int i = 0; i < count; i++) {
        const redisReply *letter = reply->element[i], *payload = reply_at(letter, 2);

        letters[i] = (struct dead_letter){ .id = reply_text(reply_at(letter, 0)),
                                           .reason = reply_text(reply_at(letter, 1)),
                                           .payload = { reply_text(payload), payload->len },
                                           .place = reply_integer(reply_at(letter, 3)) };
    }
    ((dead_letters_callback *)request->done)(letters, count, request->context);
}

void queue_list_dead(struct queue *queue, struct dead_letter_search search, dead_letters_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &list_dead_script);

    command_add(command, search.after);
    command_add(command, search.newest_first ? "newest" : "oldest");
    command_add_integer(command, search.at_most);
    command_add_integer(command, search.payload_bytes);
    request_send(queue, command, (struct request){ on_listed, AS_ANY(done), .context = context });
}

static void on_taken(const redisReply *reply, const struct request *request)
{
    ((take_dead_callback *)request->done)(reply ? (int)reply_integer(reply_at(reply, 0)) : QUEUE_UNCONFIRMED,
                                          reply ? (int)reply_integer(reply_at(reply, 1)) : 0, request->context);
}

void queue_take_dead(struct queue *queue, const char *const *ids, int count, bool retry, take_dead_callback *done,
                     void *context)
{
    struct redis_command *command = script_call(queue, &take_dead_script);

    command_add(command, !retry ? "drop" : count > DEAD_LETTERS_A_PAGE ? "retry more" : "retry");
    for (int i = 0; i < MIN(count, DEAD_LETTERS_A_PAGE); i++)
        command_add(command, ids[i]);
    request_send(queue, command, (struct request){ on_taken, AS_ANY(done), .context = context });
}
