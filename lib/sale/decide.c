#include "sale/decide.h"

#include "core/decimal.h"

struct claim {
    struct supply *supply;
    int64_t units;
    const struct item *item; /* the first to make it */
    struct holding *holding; /* if the supply has a limit */
};

/* Those on goods come first, so that a group is blamed only for what no goods would refuse. */
struct claims {
    struct claim list[BASKET_MAX_ITEMS * (1 + GOODS_MAX_GROUPS)], *end;
};

#define FOR_EACH_CLAIM(each, claims) for (struct claim *each = (claims)->list; (each) < (claims)->end; (each)++)

static void add_claim(struct claims *claims, struct supply *supply, const struct item *item)
{
    FOR_EACH_CLAIM (claim, claims) {
        if (claim->supply == supply) {
            claim->units += item->quantity;
            return;
        }
    }
    *claims->end++ = (struct claim){ supply, item->quantity, item, NULL };
}

static void sum_claims(struct claims *claims, const struct intent *intent)
{
    claims->end = claims->list;
    FOR_EACH_ITEM (item, intent)
        add_claim(claims, item->goods, item);
    FOR_EACH_ITEM (item, intent) {
        for (int i = 0; i < item->goods->offer.group_count; i++)
            add_claim(claims, item->goods->offer.groups[i], item);
    }
}

static bool is_on_sale(const struct offer *offer, int64_t at_ms)
{
    return offer->on_sale && (offer->starts_at_ms == NO_TIME || at_ms >= offer->starts_at_ms) &&
           (offer->ends_at_ms == NO_TIME || at_ms < offer->ends_at_ms);
}

static struct reply refuse(enum status status, const struct item *item, const struct supply *supply)
{
    return (
        struct reply){ .status = status, .goods_id = item->goods_id, .group = supply->is_group ? supply->id : NULL };
}

/* The first reason that holds for any item is the one given. admit.lua follows the same order as far as sold_out. */
static struct reply judge(struct batch *batch, const struct intent *intent, struct claims *claims)
{
    FOR_EACH_ITEM (item, intent) {
        if (!item->goods->exists)
            return refuse(STATUS_UNKNOWN_GOODS, item, item->goods);
    }
    FOR_EACH_ITEM (item, intent) {
        if (!is_on_sale(&item->goods->offer, batch_time_of(batch, intent)))
            return refuse(STATUS_NOT_ON_SALE, item, item->goods);
    }
    FOR_EACH_ITEM (item, intent) {
        if (g_strcmp0(item->goods->offer.currency, intent->items->goods->offer.currency) != 0)
            return refuse(STATUS_MIXED_CURRENCIES, item, item->goods);
    }
    FOR_EACH_CLAIM (claim, claims) {
        if (claim->supply->units_left - claim->supply->taken < claim->units)
            return refuse(STATUS_SOLD_OUT, claim->item, claim->supply);
    }
    FOR_EACH_CLAIM (claim, claims) {
        if (!claim->supply->per_user_limit)
            continue;
        claim->holding = batch_holding(batch, intent->user_id, claim->supply);
        if (claim->holding->held + claim->holding->taken + claim->units > claim->supply->per_user_limit)
            return refuse(STATUS_LIMIT_REACHED, claim->item, claim->supply);
    }
    FOR_EACH_ITEM (item, intent) {
        if (item->max_price && decimal_compare(item->goods->offer.price, item->max_price) > 0)
            return refuse(STATUS_PRICE_CHANGED, item, item->goods);
    }
    return (struct reply){ .status = STATUS_ACCEPTED, .currency = intent->items->goods->offer.currency };
}

static void take(const struct intent *intent, struct claims *claims)
{
    FOR_EACH_CLAIM (claim, claims) {
        claim->supply->taken += claim->units;
        if (claim->holding)
            claim->holding->taken += claim->units;
    }
    FOR_EACH_ITEM (item, intent)
        item->price = item->goods->offer.price;
}

/* Returns whether it made a decision. */
static bool decide_next(struct batch *batch, struct queued_intent *queued)
{
    struct claims claims;

    if (queued->fault || queued->is_copy || queued->decision->reply.intent)
        return false;
    sum_claims(&claims, &queued->intent);

    struct reply reply = judge(batch, &queued->intent, &claims);
    if (queued->rejection && reply.status == queued->rejected_status) {
        queued->fault = queued->rejection;
        return false;
    }
    if (reply.status == STATUS_ACCEPTED)
        take(&queued->intent, &claims);
    reply.intent = &queued->intent;
    queued->decision->reply = reply;
    return true;
}

static void forget_taken(void *holding, void *same_holding, void *unused)
{
    ((struct holding *)holding)->taken = 0;
}

static void forget_uncommitted(struct batch *batch)
{
    FOR_EACH_DECISION (decision, batch) {
        if (!decision->is_committed)
            decision->reply.intent = NULL;
    }
    FOR_EACH_SUPPLY (supply, &batch->catalog)
        supply->taken = 0;
    g_hash_table_foreach(batch->holdings, forget_taken, NULL);
}

int decide(struct batch *batch, int at_most)
{
    int made = 0;

    forget_uncommitted(batch);
    FOR_EACH_QUEUED (queued, batch) {
        if (made == at_most)
            break;
        made += decide_next(batch, queued);
    }
    return made;
}

bool decide_alone(struct batch *batch, struct queued_intent *queued)
{
    forget_uncommitted(batch);
    return decide_next(batch, queued);
}

bool spares_those_ahead(const struct batch *batch)
{
    FOR_EACH_SUPPLY (supply, &batch->catalog) {
        if (supply->taken && (batch->is_demand_unknown || supply->units_left - supply->taken < supply->ahead))
            return false;
    }
    return true;
}
