#include "queue/batches.h"

#include "acknowledge_script.h"
#include "claim_script.h"
#include "lease_script.h"
#include "queue/request.h"
#include "turn_script.h"

#define BATCH_MAX_BYTES (1024 * 1024)
#define USUAL_REPLY_BYTES 200
#define BLOCK_SECONDS "0.4"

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

static struct batch *open_batch(const redisReply *reply)
{
    const redisReply *chunks = reply_at(reply, 1);
    size_t length = 0;

    for (size_t i = 0; i < chunks->elements; i++)
        length += chunks->element[i]->len;
    uint8_t *bytes = g_malloc(length + 1), *end = bytes;
    for (size_t i = 0; i < chunks->elements; i++)
        end = mempcpy(end, chunks->element[i]->str, chunks->element[i]->len);

    g_autoptr(GArray) entries = split_entries(bytes, end);
    struct batch *batch = batch_new(reply_text(reply_at(reply, 0)), (struct span *)entries->data, (int)entries->len);
    batch_own(batch, bytes);
    batch->now_ms = reply_integer(reply_at(reply, 2));
    return batch;
}

static void on_claimed(const redisReply *reply, const struct request *request)
{
    struct claim claim = { .outcome = !reply ? CLAIM_UNCONFIRMED : reply->str ? CLAIM_PAUSED : CLAIM_NO_WORK };
    g_autoptr(GPtrArray) older = g_ptr_array_new();

    if (reply && reply->type == REDIS_REPLY_ARRAY) {
        for (size_t i = 0; i < reply_at(reply, 3)->elements; i++)
            g_ptr_array_add(older, reply_at(reply, 3)->element[i]->str);
        g_ptr_array_add(older, NULL);
        claim = (struct claim){ .outcome = CLAIM_MADE,
                                .batch = open_batch(reply),
                                .older = (const char *const *)older->pdata,
                                .taken_over = reply_integer(reply_at(reply, 4)),
                                .left_in_queue = reply_integer(reply_at(reply, 5)) };
    }
    ((claim_callback *)request->done)(&claim, request->context);
}

void queue_claim(struct queue *queue, int64_t max_entries, claim_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &claim_script);
    g_autofree char *name = g_uuid_string_random(); /* a counter would repeat after a failover */
    g_autofree char *key = g_strconcat(queue->prefix, "batch:", name, NULL);

    command_add(command, key);
    command_add_integer(command, LEASE_MS);
    command_add_integer(command, max_entries);
    command_add_integer(command, BATCH_MAX_BYTES);
    command_add_integer(command, QUEUED_INTENT_MAX_BYTES);
    command_add(command, INTENT_TOO_LARGE);
    request_send(queue, command, (struct request){ on_claimed, AS_ANY(done), .context = context });
}

static void add_demand_ahead(struct batch *batch, const char *demand)
{
    g_autofree char *lines = g_strdup(demand);
    char *rest = lines;

    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *space;
        int64_t units = strtoll(line, &space, 10);
        struct lot *lot = *space ? batch_lot(batch, space + 1) : NULL;

        if (lot)
            lot->ahead += units;
    }
}

static void on_turn(const redisReply *reply, const struct request *request)
{
    struct batch *batch = request->subject;
    enum turn turn = !reply ? TURN_UNCONFIRMED : reply->type == REDIS_REPLY_ARRAY ? TURN_KNOWN : TURN_YIELD;

    if (turn == TURN_KNOWN) {
        bool all_posted = true;

        for (size_t i = 1; i < reply->elements; i++)
            all_posted &= reply->element[i]->type != REDIS_REPLY_NIL;
        FOR_EACH_LOT (lot, batch)
            lot->ahead = all_posted ? 0 : UNITS_ENDLESS;
        for (size_t i = 1; i < reply->elements; i++)
            add_demand_ahead(batch, reply_text(reply->element[i]));
        batch->now_ms = reply_integer(reply_at(reply, 0));
    }
    ((turn_callback *)request->done)(turn, request->context);
}

void queue_take_turn(struct queue *queue, struct batch *batch, turn_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &turn_script);
    g_autoptr(GString) demand = g_string_new(NULL);

    FOR_EACH_LOT (lot, batch) {
        text_append_integer(demand, lot->wanted);
        g_string_append_c(demand, ' ');
        text_append(demand, lot->goods.reading.goods_id);
        g_string_append_c(demand, '\n');
    }
    command_add(command, batch->name);
    command_add_built(command, demand);
    request_send(queue, command, (struct request){ on_turn, AS_ANY(done), context, .subject = batch });
}

static void add_section(struct redis_command *command, const char *name, int value_count)
{
    command_add(command, name);
    command_add_integer(command, value_count);
}

/* Adds the id and the reply, which is also appended to `json`. */
static void add_reply(struct redis_command *command, const struct reply *reply, GString *json)
{
    size_t start = json->len;

    reply_append_json(json, reply);
    command_add(command, reply->intent->id);
    command_add_span(command, (struct span){ json->str + start, json->len - start });
}

/* Returns the decisions as one JSON array, or NULL if there are none. */
static char *add_decisions(struct redis_command *command, const struct batch *batch, GString *id_lines)
{
    GString *event = g_string_sized_new(batch->decision_count * USUAL_REPLY_BYTES);
    int counts[STATUS_COUNT] = { 0 };

    FOR_EACH_DECISION (decision, batch)
        counts[decision->reply.status] += decision->committed;
    for (enum status status = 0; status < DECISION_STATUS_COUNT; status++) {
        if (!counts[status])
            continue;
        add_section(command, statuses[status].name, 2 * counts[status] + 1);
        FOR_EACH_DECISION (decision, batch) {
            if (decision->committed && decision->reply.status == status) {
                add_reply(command, &decision->reply, g_string_append_c(event, event->len ? ',' : '['));
                text_append(id_lines, decision->any_use->id);
                g_string_append_c(id_lines, '\n');
            }
        }
        command_add_built(command, id_lines);
    }
    bool is_empty = event->len == 0;
    return g_string_free(g_string_append_c(event, ']'), is_empty);
}

static void add_dead_letters(struct redis_command *command, const struct batch *batch, GString *scratch)
{
    FOR_EACH_ENTRY (entry, batch) {
        if (!entry_is_dead(entry))
            continue;
        struct reply reply = { entry->fault ? STATUS_INVALID : STATUS_CONFLICT, &entry->intent, .error = entry->fault };
        g_autofree char *reason = text_printable(
            span_of(entry->fault ? entry->fault : "conflict: this id was used for another user, goods or quantity"));

        add_section(command, "dead", 5);
        command_add_span(command, entry->payload);
        command_add(command, reason);
        command_add(command, statuses[reply.status].name);
        add_reply(command, &reply, scratch);
        g_string_truncate(scratch, 0);
    }
}

/* The event goes outside the script, where its size costs Redis next to nothing. */
static void on_acknowledged(const redisReply *reply, const struct request *request)
{
    int64_t now_ms = reply ? reply_integer(reply) : QUEUE_UNCONFIRMED;

    if (now_ms > 0 && request->subject) {
        g_autofree char *channel = g_strconcat(request->queue->prefix, "events", NULL);
        struct redis_command *publish = command_new("PUBLISH", channel, request->subject, NULL);

        publish->expects_errors = true; /* it is only a hint, and an ACL may forbid it */
        redis_call(request->queue->redis, publish, NULL, NULL);
    }
    ((queue_count_callback *)request->done)(now_ms, request->context);
}

void queue_acknowledge(struct queue *queue, struct batch *batch, queue_count_callback *done, void *context)
{
    struct redis_command *command = script_call(queue, &acknowledge_script);
    g_autoptr(GString) scratch = g_string_new(NULL);

    command_add(command, batch->name);
    char *event = batch_own(batch, add_decisions(command, batch, scratch));
    add_dead_letters(command, batch, scratch);
    add_section(command, "readings", 2 * batch->lot_count);
    FOR_EACH_LOT (lot, batch) {
        if (lot->exists) {
            command_add_reading(command, &lot->goods.reading, scratch);
        } else {
            command_add(command, lot->goods.reading.goods_id);
            command_add(command, "");
        }
    }
    request_send(queue, command, (struct request){ on_acknowledged, AS_ANY(done), context, .subject = event });
}

void queue_set_lease(struct queue *queue, const struct batch *batch, int lease_ms, queue_count_callback *done,
                     void *context)
{
    struct redis_command *command = script_call(queue, &lease_script);

    command_add(command, batch->name);
    command_add_integer(command, lease_ms);
    request_count(queue, command, done, context);
}
