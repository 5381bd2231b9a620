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

static bool has_ended(const struct offer *offer, int64_t at_ms)
{
    return offer->ends_at_ms != NO_TIME && at_ms >= offer->ends_at_ms;
}

static bool is_past_cutoff(const struct batch *batch, const struct queued_intent *queued, const struct draw *draw)
{
    for (int i = 0; i < batch->cutoff_count; i++) {
        if (batch->cutoffs[i].draw_at_ms == draw->at_ms)
            return batch->first_place + (queued - batch->queued) >= batch->cutoffs[i].place;
    }
    return false;
}

/* An intent with no stamp is in time for a draw if the queue held it when the time came. */
static int64_t time_for(const struct batch *batch, const struct queued_intent *queued, const struct draw *draw)
{
    int64_t at_ms = batch_time_of(batch, &queued->intent);
    bool is_held =
        draw->is_open && !draw->seed && queued->intent.queued_at_ms == NO_STAMP && !is_past_cutoff(batch, queued, draw);

    return is_held ? MIN(at_ms, draw->at_ms - 1) : at_ms;
}

static bool is_another_queues(const struct batch *batch, const struct draw *draw)
{
    return draw->queue && !g_str_equal(draw->queue, batch->queue_name);
}

static bool may_enter(const struct batch *batch, const struct intent *intent, const struct draw *draw)
{
    return intent->item_count == 1 && !is_another_queues(batch, draw);
}

/* Whether the intent must come after the draw's entries. Only the draw's own queue has a cutoff to go by. */
static bool is_late(const struct batch *batch, const struct queued_intent *queued, const struct draw *draw)
{
    if (!draw->is_open)
        return false;
    if (is_another_queues(batch, draw))
        return batch_time_of(batch, &queued->intent) >= draw->at_ms;
    return draw->seed || is_past_cutoff(batch, queued, draw) || time_for(batch, queued, draw) >= draw->at_ms;
}

/* An entry's window was judged when it entered. */
static bool is_on_sale(const struct batch *batch, const struct queued_intent *queued, const struct offer *offer)
{
    const struct draw *draw = &offer->draw;

    if (!offer->on_sale || batch->source != SOURCE_QUEUE)
        return offer->on_sale;
    if (draw->is_open && !may_enter(batch, &queued->intent, draw))
        return false;

    int64_t at_ms = time_for(batch, queued, draw);
    return (offer->starts_at_ms == NO_TIME || at_ms >= offer->starts_at_ms) && !has_ended(offer, at_ms);
}

/* Each of the three checks below returns the first refusal that holds for any item, or else this. admit.lua makes the
 * first two in the same order. */
static const struct reply passed = { .status = STATUS_ACCEPTED };

static struct reply refuse(enum status status, const struct item *item, const struct supply *supply)
{
    return (
        struct reply){ .status = status, .goods_id = item->goods_id, .group = supply->is_group ? supply->id : NULL };
}

static struct reply check_offers(const struct batch *batch, const struct queued_intent *queued)
{
    const struct intent *intent = &queued->intent;

    FOR_EACH_ITEM (item, intent) {
        if (!item->goods->exists)
            return refuse(STATUS_UNKNOWN_GOODS, item, item->goods);
    }
    FOR_EACH_ITEM (item, intent) {
        if (!is_on_sale(batch, queued, &item->goods->offer))
            return refuse(STATUS_NOT_ON_SALE, item, item->goods);
    }
    FOR_EACH_ITEM (item, intent) {
        if (g_strcmp0(item->goods->offer.currency, intent->items->goods->offer.currency) != 0)
            return refuse(STATUS_MIXED_CURRENCIES, item, item->goods);
    }
    return passed;
}

static struct reply check_stock(struct claims *claims)
{
    FOR_EACH_CLAIM (claim, claims) {
        if (claim->supply->units_left - claim->supply->taken < claim->units)
            return refuse(STATUS_SOLD_OUT, claim->item, claim->supply);
    }
    return passed;
}

static struct reply check_buyer(struct batch *batch, const struct intent *intent, struct claims *claims)
{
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
    return passed;
}

static bool has_standby_place(const struct batch *batch, const struct intent *intent)
{
    const struct supply *goods = intent->items->goods;

    return intent->item_count == 1 && (batch->source == SOURCE_QUEUE || batch->source == SOURCE_DRAW) &&
           goods->offer.standing_by + goods->joined < goods->offer.standby && !has_ended(&goods->offer, batch->now_ms);
}

static struct reply judge_entry(struct batch *batch, const struct intent *intent, bool is_for_draw)
{
    struct supply *goods = intent->items->goods;
    const struct holding *holding = batch_holding(batch, intent->user_id, goods);

    if (batch->source == SOURCE_QUEUE && (holding->has_entry || holding->enters))
        return refuse(STATUS_LIMIT_REACHED, intent->items, goods);
    if (is_for_draw)
        return (struct reply){ .status = STATUS_ENTERED };
    return (struct reply){ .status = STATUS_STANDBY, .position = goods->offer.standing_by + goods->joined + 1 };
}

static const struct draw *keeping_draw(const struct supply *group)
{
    return group->offer.draw.is_open || !group->awaited ? &group->offer.draw : group->awaited_draw;
}

/* The units that the intent must leave for entries, because it is late for their draw. */
static int64_t units_kept(const struct batch *batch, const struct queued_intent *queued, const struct supply *supply)
{
    return supply->is_group && is_late(batch, queued, keeping_draw(supply)) ? supply->kept + supply->awaited : 0;
}

/* The first claim that could be met only from those. */
static const struct claim *find_kept_claim(const struct batch *batch, const struct queued_intent *queued,
                                           struct claims *claims)
{
    FOR_EACH_CLAIM (claim, claims) {
        int64_t kept = units_kept(batch, queued, claim->supply);

        if (kept && claim->supply->units_left - claim->supply->taken - claim->units < kept)
            return claim;
    }
    return NULL;
}

static struct reply judge(struct batch *batch, const struct queued_intent *queued, struct claims *claims)
{
    const struct intent *intent = &queued->intent;

    if (batch->source == SOURCE_ENDED)
        return refuse(STATUS_SOLD_OUT, intent->items, intent->items->goods);
    struct reply offers = check_offers(batch, queued);
    if (offers.status != STATUS_ACCEPTED)
        return offers;

    struct reply stock = check_stock(claims);
    bool fits = stock.status == STATUS_ACCEPTED;
    bool is_for_draw = batch->source == SOURCE_QUEUE && intent->items->goods->offer.draw.is_open;
    if (!fits && !is_for_draw && !has_standby_place(batch, intent))
        return stock;

    struct reply buyer = check_buyer(batch, intent, claims);
    if (buyer.status != STATUS_ACCEPTED)
        return fits ? buyer : stock;

    /* Last, so that it never contradicts the gate, which knows nothing of it. */
    const struct claim *kept = is_for_draw ? NULL : find_kept_claim(batch, queued, claims);
    if (kept && !may_enter(batch, intent, keeping_draw(kept->supply)))
        return refuse(STATUS_NOT_ON_SALE, kept->item, kept->item->goods);
    if (is_for_draw || kept || !fits)
        return judge_entry(batch, intent, is_for_draw || kept);
    return (struct reply){ .status = STATUS_ACCEPTED, .currency = intent->items->goods->offer.currency };
}

static void take_units(const struct batch *batch, struct queued_intent *queued, struct claims *claims)
{
    FOR_EACH_CLAIM (claim, claims) {
        struct supply *supply = claim->supply;

        supply->taken += claim->units;
        supply->needed = MAX(supply->needed, supply->taken + units_kept(batch, queued, supply));
        if (claim->holding)
            claim->holding->taken += claim->units;
    }
    FOR_EACH_ITEM (item, &queued->intent)
        item->price = item->goods->offer.price;
}

static void note_needs(struct claims *claims)
{
    FOR_EACH_CLAIM (claim, claims)
        claim->supply->needed = MAX(claim->supply->needed, claim->supply->taken + claim->units);
}

/* So that nobody later in the batch overtakes a latecomer, in any of its groups. */
static void await_units(struct claims *claims, const struct draw *draw)
{
    FOR_EACH_CLAIM (claim, claims) {
        claim->supply->awaited += claim->units;
        claim->supply->awaited_draw = draw;
    }
}

static void take_entry(struct batch *batch, const struct intent *intent, enum status status)
{
    batch_holding(batch, intent->user_id, intent->items->goods)->enters = true;
    intent->items->goods->joined += status == STATUS_STANDBY;
}

/* Returns whether it made a decision. */
static bool decide_next(struct batch *batch, struct queued_intent *queued)
{
    struct claims claims;

    if (queued->fault || queued->is_copy || queued->decision->reply.intent)
        return false;
    sum_claims(&claims, &queued->intent);

    struct reply reply = judge(batch, queued, &claims);
    if (batch->source == SOURCE_STANDBY && (reply.status == STATUS_SOLD_OUT || reply.status == STATUS_NOT_ON_SALE))
        return false; /* it keeps its place */
    if (queued->rejection && reply.status == queued->rejected_status) {
        if (batch->source == SOURCE_QUEUE) {
            queued->fault = queued->rejection;
            return false;
        }
        reply = (struct reply){ .status = STATUS_WITHDRAWN, .error = queued->rejection }; /* an entry needs an end */
    }

    if (reply.status == STATUS_ENTERED && !queued->intent.items->goods->offer.draw.is_open)
        await_units(&claims, keeping_draw(find_kept_claim(batch, queued, &claims)->supply));
    if (reply.status == STATUS_ACCEPTED)
        take_units(batch, queued, &claims);
    else if (status_is_open(reply.status))
        take_entry(batch, &queued->intent, reply.status);
    else if (reply.status == STATUS_PRICE_CHANGED)
        note_needs(&claims);
    reply.intent = &queued->intent;
    queued->decision->reply = reply;
    return true;
}

static void forget_taken(void *holding, void *same_holding, void *unused)
{
    ((struct holding *)holding)->taken = 0;
    ((struct holding *)holding)->enters = false;
}

static void forget_uncommitted(struct batch *batch)
{
    FOR_EACH_DECISION (decision, batch) {
        if (!decision->is_committed)
            decision->reply.intent = NULL;
    }
    FOR_EACH_SUPPLY (supply, &batch->catalog)
        supply->taken = supply->needed = supply->joined = supply->awaited = 0;
    g_hash_table_foreach(batch->holdings, forget_taken, NULL);
}

int decide(struct batch *batch, int at_most)
{
    int made = 0;

    forget_uncommitted(batch);
    for (int i = 0; i < batch->queued_count && made < at_most; i++)
        made += decide_next(batch, &batch->queued[i]);
    return made;
}

bool decide_alone(struct batch *batch, struct queued_intent *queued)
{
    forget_uncommitted(batch);
    return decide_next(batch, queued);
}

/* A latecomer may be served as soon as it is written, so it must not be written before an older one. */
static bool has_latecomer(const struct batch *batch)
{
    FOR_EACH_QUEUED (queued, batch) {
        if (!awaits_commit(queued) || queued->decision->reply.status != STATUS_ENTERED)
            continue;
        const struct draw *draw = &queued->intent.items->goods->offer.draw;
        if (!draw->is_open || is_late(batch, queued, draw))
            return true;
    }
    return false;
}

bool spares_those_ahead(const struct batch *batch)
{
    bool has_draw = false;

    FOR_EACH_SUPPLY (supply, &batch->catalog) {
        if (supply->needed && (batch->is_demand_unknown || supply->units_left - supply->needed < supply->ahead))
            return false;
        if (batch->older_count && supply->joined)
            return false;
        has_draw |= supply->offer.draw.is_open;
    }
    return !(batch->older_count && has_draw && has_latecomer(batch));
}

bool only_takes_units(const struct batch *batch)
{
    FOR_EACH_DECISION (decision, batch) {
        if (decision->reply.intent && decision->reply.status != STATUS_ACCEPTED)
            return false;
    }
    FOR_EACH_SUPPLY (supply, &batch->catalog) {
        if (!supply->taken)
            return false;
    }
    return true;
}
