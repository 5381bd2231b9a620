#include "queue/batches.h"

#include "fetch_script.h"
#include "lease_script.h"
#include "peek_script.h"
#include "queue/request.h"
#include "suspects_script.h"
#include "turn_script.h"

#define BLOCK_SECONDS "0.1"

static void on_unblocked(const redisReply *reply, const struct request *request)
{
    ((queue_count_callback *)request->done)(reply && reply->type != REDIS_REPLY_ERROR, request->context);
}

void queue_await_intent(struct queue *queue, queue_count_callback *done, void *context)
{
    const char *name = queue->config->name;
    struct redis_command *pop = command_new("BLMOVE", name, name, "RIGHT", "RIGHT", BLOCK_SECONDS, NULL);

    pop->expects_errors = true; /* a full Redis refuses it */
    request_send(queue, pop, (struct request){ on_unblocked, AS_ANY(done), .context = context });
}

/* MessagePack has three headers for a string of under 64 KiB: the length in five bits, in one byte, or in two. */
static GArray *split_entries(const uint8_t *at, const uint8_t *end)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct span));

    while (at < end) {
        ptrdiff_t length_bytes = *at == 0xda ? 2 : *at == 0xd9, length = length_bytes ? 0 : *at & 0x1f;

        for (at++; length_bytes && at < end; length_bytes--)
            length = length << 8 | *at++;
        struct span entry = { (const char *)at, MIN(length, end - at) };
        g_array_append_val(entries, entry);
        at += entry.length;
    }
    return entries;
}

static struct batch *open_batch(const struct queue *queue, const char *name, const redisReply *chunks)
{
    size_t length = 0;

    for (size_t i = 0; i < chunks->elements; i++)
        length += chunks->element[i]->len;
    uint8_t *bytes = g_malloc(length + 1), *end = bytes;
    for (size_t i = 0; i < chunks->elements; i++)
        end = mempcpy(end, chunks->element[i]->str, chunks->element[i]->len);

    g_autoptr(GArray) entries = split_entries(bytes, end);
    struct batch *batch = batch_new(name, (struct span *)entries->data, (int)entries->len);
    batch_own(batch, bytes);
    batch->queue_name = queue->config->name;
    return batch;
}

static void take_cutoffs(struct batch *batch, const redisReply *pairs)
{
    struct cutoff *cutoffs = batch_own(batch, g_new(struct cutoff, pairs->elements / 2));

    for (size_t i = 0; i + 1 < pairs->elements; i += 2)
        cutoffs[batch->cutoff_count++] =
            (struct cutoff){ reply_integer(pairs->element[i]), reply_integer(pairs->element[i + 1]) };
    batch->cutoffs = cutoffs;
}

static void on_fetched(const redisReply *reply, const struct request *request)
{
    struct fetch fetch = { .outcome = !reply ? FETCH_UNCONFIRMED : reply->str ? FETCH_PAUSED : FETCH_NO_WORK };
    g_autofree const char **older = NULL;

    if (reply && reply->type == REDIS_REPLY_ARRAY) {
        struct batch *batch = open_batch(request->queue, reply_text(reply_at(reply, 0)), reply_at(reply, 1));

        batch->now_ms = reply_integer(reply_at(reply, 2));
        batch->older_count = (int)reply_at(reply, 3)->elements;
        batch->lease = batch_copy(batch, reply_text(reply_at(reply, 6)));
        batch->first_place = reply_integer(reply_at(reply, 7));
        take_cutoffs(batch, reply_at(reply, 8));
        older = reply_texts(reply_at(reply, 3));
        fetch = (struct fetch){ .outcome = FETCH_MADE,
                                .batch = batch,
                                .older = older,
                                .taken_over = reply_integer(reply_at(reply, 4)),
                                .left_in_queue = reply_integer(reply_at(reply, 5)) };
    }
    ((fetch_callback *)request->done)(&fetch, request->context);
}

void queue_fetch(struct queue *queue, int64_t max_intents, fetch_callback *done, void *context)
{
    struct redis_command *command = worker_script_call(queue, &fetch_script);
    g_autofree char *token = g_uuid_string_random(); /* a counter would repeat after a failover */

    command_add(command, token);
    command_add_integer(command, max_intents);
    command_add_integer(command, QUEUED_INTENT_MAX_BYTES);
    command_add(command, INTENT_TOO_LARGE);
    request_send(queue, command, (struct request){ on_fetched, AS_ANY(done), .context = context });
}

static void add_demand(struct catalog *demand, const char *units_lines)
{
    g_autofree char *lines = g_strdup(units_lines);
    char *rest = lines;

    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *space;
        int64_t units = strtoll(line, &space, 10);

        catalog_get(demand, false, space + (*space == ' '))->wanted += units;
    }
}

static void on_turn(const redisReply *reply, const struct request *request)
{
    struct batch *batch = request->subject;
    enum turn turn = !reply ? TURN_UNCONFIRMED : reply->type == REDIS_REPLY_ARRAY ? TURN_KNOWN : TURN_YIELD;

    if (turn == TURN_KNOWN) {
        bool is_all_told = true;

        catalog_clear(&batch->demand_ahead);
        catalog_init(&batch->demand_ahead);
        for (size_t i = 1; i < reply->elements; i++) {
            is_all_told &= reply->element[i]->type != REDIS_REPLY_NIL;
            add_demand(&batch->demand_ahead, reply_text(reply->element[i]));
        }
        batch_apply_demand(batch, is_all_told);
        batch->now_ms = reply_integer(reply_at(reply, 0));
        batch->older_count = (int)reply->elements - 1;
    }
    ((turn_callback *)request->done)(turn, request->context);
}

static struct redis_command *turn_call(const struct queue *queue, const struct batch *batch)
{
    struct redis_command *command = worker_script_call(queue, &turn_script);
    g_autoptr(GString) demand = g_string_new(NULL);

    FOR_EACH_SUPPLY (goods, &batch->catalog) {
        if (goods->wanted)
            append_units_line(demand, goods->wanted, goods->id);
    }
    command_add(command, batch->name);
    command_add(command, batch->lease);
    command_add_built(command, demand);
    return command;
}

void queue_take_turn(struct queue *queue, struct batch *batch, turn_callback *done, void *context)
{
    request_send(queue, turn_call(queue, batch), (struct request){ on_turn, AS_ANY(done), context, .subject = batch });
}

void queue_post_demand(struct queue *queue, const struct batch *batch)
{
    redis_call(queue->redis, turn_call(queue, batch), NULL, NULL);
}

static void set_lease(struct queue *queue, const struct batch *batch, const char *action, queue_count_callback *done,
                      void *context)
{
    struct redis_command *command = script_call(queue, &lease_script);

    command_add(command, batch->name);
    command_add(command, batch->lease);
    command_add(command, action);
    request_count(queue, command, done, context);
}

void queue_renew_lease(struct queue *queue, const struct batch *batch, queue_count_callback *done, void *context)
{
    set_lease(queue, batch, "renew", done, context);
}

void queue_hand_back(struct queue *queue, const struct batch *batch, queue_count_callback *done, void *context)
{
    set_lease(queue, batch, "end", done, context);
}

static void on_peeked(const redisReply *reply, const struct request *request)
{
    bool is_found = reply && reply_at(reply, 1)->elements > 0;
    int64_t next_offset = !reply ? QUEUE_UNCONFIRMED : is_found ? reply_integer(reply_at(reply, 0)) : 0;

    ((peek_callback *)request->done)(is_found ? open_batch(request->queue, "", reply_at(reply, 1)) : NULL, next_offset,
                                     request->context);
}

void queue_peek(struct queue *queue, const struct batch *batch, int64_t offset, peek_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &peek_script);

    command_add(command, batch->name);
    command_add_integer(command, offset);
    command_add_integer(command, QUEUED_INTENT_MAX_BYTES);
    request_send(queue, command, (struct request){ on_peeked, AS_ANY(done), .context = context });
}

void queue_note_suspects(struct queue *queue, const char *const *buyers, const char *outage, queue_texts_callback *done,
                         void *context)
{
    struct redis_command *command = worker_script_call(queue, &suspects_script);

    command_add(command, outage ? outage : "");
    while (buyers && *buyers)
        command_add(command, *buyers++);
    request_texts(queue, command, done, context);
}
