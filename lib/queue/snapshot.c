#include "queue/snapshot.h"

#include <inttypes.h>
#include <stdio.h>

#include "goods_script.h"
#include "queue/request.h"

static void append_number(GString *out, const char *member, int64_t number, int64_t none)
{
    if (number != none) {
        text_append(out, member);
        text_append_integer(out, number);
    }
}

static void append_text(GString *out, const char *member, const char *text)
{
    if (text) {
        text_append(out, member);
        text_append_json(out, text);
    }
}

static void append_offer(GString *out, const struct offer *offer)
{
    text_append(out, offer->on_sale ? ",\"on_sale\":true,\"price\":" : ",\"on_sale\":false,\"price\":");
    text_append_json(out, offer->price);
    append_number(out, ",\"starts_at\":", offer->starts_at_ms, NO_TIME);
    append_number(out, ",\"ends_at\":", offer->ends_at_ms, NO_TIME);
    append_text(out, ",\"currency\":", offer->currency);
    append_number(out, ",\"places\":", MAX(offer->standby - offer->standing_by, 0), 0);
    append_number(out, ",\"draw_at\":", offer->draw.at_ms, NO_TIME);
    append_text(out, ",\"seed_hash\":", offer->draw.seed_hash);
    append_text(out, ",\"seed\":", offer->draw.seed);
    text_append(out, offer->draw.is_open ? ",\"is_draw_open\":true" : "");
    for (int i = 0; i < offer->group_count; i++) {
        text_append(out, i ? "," : ",\"groups\":[");
        text_append_json(out, offer->groups[i]->id);
    }
    text_append(out, offer->group_count ? "]" : "");
}

/* As text that sorts as the pair does. A group's rules_digest is the revision of its own row. */
static void add_revision(struct redis_command *command, const struct supply *supply, int64_t revision)
{
    char text[2 * 20 + 1];

    if (supply->is_group)
        snprintf(text, sizeof text, "%019" PRId64 "%019" PRId64, supply->rules_digest, revision);
    else
        snprintf(text, sizeof text, "%019" PRId64, revision);
    command_add(command, supply->exists ? text : supply->is_removed ? "removed" : "");
}

static void add_snapshot(struct redis_command *command, const struct supply *supply, GString *scratch)
{
    command_add(command, supply->id);
    add_revision(command, supply, supply->revision);
    if (supply->exists) {
        text_append(scratch, "{\"stock\":");
        text_append_integer(scratch, supply->units_left);
        append_number(scratch, ",\"limit\":", supply->per_user_limit, 0);
        if (!supply->is_group)
            append_offer(scratch, &supply->offer);
        g_string_append_c(scratch, '}');
    }
    command_add_built(command, scratch);
}

void command_add_snapshots(struct redis_command *command, const struct catalog *catalog)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    int member_lists = 0;

    command_add_integer(command, catalog->epoch);
    for (int is_group = false; is_group <= true; is_group++) {
        command_add_integer(command, g_hash_table_size(is_group ? catalog->groups : catalog->goods));
        FOR_EACH_SUPPLY (supply, catalog) {
            if (supply->is_group == is_group)
                add_snapshot(command, supply, scratch);
        }
    }
    FOR_EACH_SUPPLY (supply, catalog)
        member_lists += supply->members != NULL;
    command_add_integer(command, member_lists);
    FOR_EACH_SUPPLY (group, catalog) {
        if (group->members) {
            command_add(command, group->id);
            add_revision(command, group, 0);
            command_add(command, group->members);
        }
    }
}

static int64_t number_in(const json_t *snapshot, const char *member, int64_t none)
{
    const json_t *number = json_object_get(snapshot, member);

    return number ? json_integer_value(number) : none;
}

/* Its text is borrowed from `found`, and from what is added to `documents`. */
static struct goods_snapshot read_snapshot(const redisReply *found, json_t *documents)
{
    json_t *json = json_loads(reply_text(reply_at(found, 1)), 0, NULL);
    const redisReply *groups = reply_at(found, 2);
    struct goods_snapshot goods = {
        .id = reply_text(reply_at(found, 0)),
        .stock = number_in(json, "stock", 0),
        .offer = { .on_sale = json_is_true(json_object_get(json, "on_sale")),
                   .starts_at_ms = number_in(json, "starts_at", NO_TIME),
                   .ends_at_ms = number_in(json, "ends_at", NO_TIME),
                   .price = member_text(json, "price"),
                   .currency = member_text(json, "currency"),
                   .draw = { .at_ms = number_in(json, "draw_at", NO_TIME),
                             .seed_hash = member_text(json, "seed_hash"),
                             .seed = member_text(json, "seed") } },
    };

    json_array_append_new(documents, json);
    goods.available = goods.stock;
    for (size_t i = 0; i < groups->elements; i++) {
        g_autoptr(json_t) group = json_loads(reply_text(groups->element[i]), 0, NULL);
        goods.available = MIN(goods.available, number_in(group, "stock", UNLIMITED));
    }
    return goods;
}

static void on_goods(const redisReply *reply, const struct request *request)
{
    goods_page_callback *done = (goods_page_callback *)request->done;

    if (!reply || reply->type == REDIS_REPLY_NIL) {
        done(reply != NULL, NULL, request->context);
        return;
    }

    const redisReply *found = reply_at(reply, 3), *vouched_at = reply_at(reply, 1);
    g_autofree struct goods_snapshot *goods = g_new(struct goods_snapshot, found->elements + 1);
    g_autoptr(json_t) documents = json_array();
    for (size_t i = 0; i < found->elements; i++)
        goods[i] = read_snapshot(found->element[i], documents);
    done(true,
         &(struct goods_page){ .now_ms = reply_integer(reply_at(reply, 0)),
                               .vouched_at_ms = vouched_at->str ? reply_integer(vouched_at) : NO_TIME,
                               .has_more = reply_integer(reply_at(reply, 2)),
                               .count = (int)found->elements,
                               .goods = goods },
         request->context);
}

void queue_read_goods(struct queue *queue, bool is_group, const char *id, int64_t offset, goods_page_callback *done,
                      void *context)
{
    struct redis_command *command = script_call(queue, &goods_script);

    command_add(command, is_group ? "group" : "goods");
    command_add(command, id);
    command_add_integer(command, offset);
    command_add_integer(command, GOODS_PAGE_SIZE);
    request_send(queue, command, (struct request){ on_goods, AS_ANY(done), .context = context });
}
