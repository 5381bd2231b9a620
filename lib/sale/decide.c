#include "sale/decide.h"

static bool is_on_sale(const struct reading *reading, int64_t at_ms)
{
    return reading->on_sale && (reading->starts_at_ms == NO_TIME || at_ms >= reading->starts_at_ms) &&
           (reading->ends_at_ms == NO_TIME || at_ms < reading->ends_at_ms);
}

/* Takes the units if it accepts. admit.lua makes the middle two checks, in the same order. */
static enum status judge(struct batch *batch, const struct intent *intent, struct lot *lot)
{
    const struct goods *goods = &lot->goods;

    if (!lot->exists)
        return STATUS_UNKNOWN_GOODS;
    if (!is_on_sale(&goods->reading, intent->queued_at_ms == NO_STAMP ? batch->now_ms : intent->queued_at_ms))
        return STATUS_NOT_ON_SALE;
    if (goods->reading.stock - lot->taken < intent->quantity)
        return STATUS_SOLD_OUT;
    if (goods->per_user_limit) {
        struct buyer *buyer = batch_buyer(batch, intent->user_id, lot);

        if (buyer->held + buyer->taken + intent->quantity > goods->per_user_limit)
            return STATUS_LIMIT_REACHED;
        buyer->taken += intent->quantity;
    }
    lot->taken += intent->quantity;
    return STATUS_ACCEPTED;
}

static void forget_taken(void *buyer, void *same_buyer, void *unused)
{
    ((struct buyer *)buyer)->taken = 0;
}

static void forget_uncommitted(struct batch *batch)
{
    FOR_EACH_DECISION (decision, batch) {
        if (!decision->committed)
            decision->reply.intent = NULL;
    }
    FOR_EACH_LOT (lot, batch)
        lot->taken = 0;
    g_hash_table_foreach(batch->buyers, forget_taken, NULL);
}

int decide(struct batch *batch, int at_most)
{
    int made = 0;

    forget_uncommitted(batch);
    FOR_EACH_ENTRY (entry, batch) {
        if (made < at_most && !entry->fault && !entry->is_copy && !entry->decision->reply.intent) {
            entry->decision->reply =
                (struct reply){ .status = judge(batch, &entry->intent, entry->lot), .intent = &entry->intent };
            made++;
        }
    }
    return made;
}

bool spares_those_ahead(const struct batch *batch)
{
    FOR_EACH_LOT (lot, batch) {
        if (lot->taken && lot->goods.reading.stock - lot->taken < lot->ahead)
            return false;
    }
    return true;
}
