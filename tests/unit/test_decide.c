/* Batches, read and written in any order that the turn rule allows, must give the decisions of one-at-a-time queue
 * order. `struct books` stands in for PostgreSQL, and `commit` for the checks of orderq.settle. */
#include "tests/unit/unit.h"

#include "sale/decide.h"

#define RUNS 2000
#define GOODS 4 /* and one more that does not exist */
#define GROUPS 3
#define SUPPLIES (GOODS + GROUPS) /* goods first */
#define MAX_INTENTS 40
#define MAX_ITEMS 3
#define FIRST_STAMP_MS INT64_C(1800000000000)

struct wish {
    int id, user, queued_at, max_price, item_count;
    int goods[MAX_ITEMS], quantities[MAX_ITEMS];
};

struct books {
    struct offer offers[GOODS];
    bool counts_toward[GOODS][SUPPLIES];
    int64_t left[SUPPLIES], limit[SUPPLIES], held[SUPPLIES][MAX_INTENTS];
    bool is_decided[MAX_INTENTS];
    enum status status[MAX_INTENTS];
};

struct lane {
    struct batch *batch; /* NULL once it is settled */
    const struct wish *wishes;
    bool is_about_to_write;
};

struct run {
    GRand *random;
    struct books books;
    struct wish wishes[MAX_INTENTS];
    int count, lane_count, commits;
    struct lane lanes[MAX_INTENTS];
};

static const char *const names[SUPPLIES] = { "0", "1", "2", "3", "0", "1", "2" }; /* a name may be both */

static int below(struct run *run, int limit)
{
    return g_rand_int_range(run->random, 0, limit);
}

static void invent_books(struct run *run)
{
    static const char *const prices[] = { "9.50", "10", "10.01" };
    struct books *books = &run->books;

    for (int supply = 0; supply < SUPPLIES; supply++) {
        books->left[supply] = supply < GOODS ? below(run, 40) : below(run, 3) ? below(run, 60) : UNLIMITED;
        books->limit[supply] = below(run, 2) ? 0 : 2 + below(run, 5);
        for (int goods = 0; goods < GOODS; goods++)
            books->counts_toward[goods][supply] = supply < GOODS ? supply == goods : below(run, 2);
    }
    for (int goods = 0; goods < GOODS; goods++)
        books->offers[goods] = (struct offer){ .on_sale = below(run, 12) > 0,
                                               .starts_at_ms = below(run, 4) ? NO_TIME : FIRST_STAMP_MS + 2,
                                               .ends_at_ms = below(run, 4) ? NO_TIME : FIRST_STAMP_MS + 8,
                                               .price = prices[below(run, 3)],
                                               .currency = below(run, 10) ? "EUR" : NULL };
}

static void invent_wishes(struct run *run, bool with_returning_buyers, bool with_repeats)
{
    run->count = 1 + below(run, MAX_INTENTS);
    for (int i = 0; i < run->count; i++) {
        struct wish *wish = &run->wishes[i];

        wish->id = with_repeats && below(run, 5) == 0 ? below(run, i + 1) : i;
        wish->user = with_returning_buyers ? below(run, 6) : i;
        wish->queued_at = below(run, 10);
        wish->max_price = below(run, 6) ? 99 : 10;
        wish->item_count = 1 + below(run, MAX_ITEMS);
        for (int item = 0; item < wish->item_count; item++) {
            wish->goods[item] = below(run, 30) ? below(run, GOODS) : GOODS;
            wish->quantities[item] = 1 + below(run, 3);
        }
    }
}

static int64_t units_of(const struct books *books, const struct wish *wish, int supply)
{
    int64_t units = 0;

    for (int item = 0; item < wish->item_count; item++)
        units +=
            wish->goods[item] < GOODS && books->counts_toward[wish->goods[item]][supply] ? wish->quantities[item] : 0;
    return units;
}

static void record(struct books *books, const struct wish *wish, enum status status)
{
    books->is_decided[wish->id] = true;
    books->status[wish->id] = status;
    for (int supply = 0; supply < SUPPLIES && status == STATUS_ACCEPTED; supply++) {
        books->left[supply] -= books->left[supply] == UNLIMITED ? 0 : units_of(books, wish, supply);
        books->held[supply][wish->user] += units_of(books, wish, supply);
    }
}

static enum status serve_one(const struct books *books, const struct wish *wish)
{
    bool is_closed = false, is_mixed = false, is_short = false, is_over_limit = false, is_dear = false;
    int64_t at_ms = FIRST_STAMP_MS + wish->queued_at;

    for (int item = 0; item < wish->item_count; item++) {
        if (wish->goods[item] == GOODS)
            return STATUS_UNKNOWN_GOODS;
    }
    for (int item = 0; item < wish->item_count; item++) {
        const struct offer *offer = &books->offers[wish->goods[item]];

        is_closed |= !offer->on_sale || at_ms < offer->starts_at_ms ||
                     (offer->ends_at_ms != NO_TIME && at_ms >= offer->ends_at_ms);
        is_mixed |= !offer->currency != !books->offers[wish->goods[0]].currency;
        is_dear |= g_ascii_strtod(offer->price, NULL) > wish->max_price;
    }
    for (int supply = 0; supply < SUPPLIES; supply++) {
        int64_t units = units_of(books, wish, supply);

        is_short |= units > books->left[supply];
        is_over_limit |=
            units && books->limit[supply] && books->held[supply][wish->user] + units > books->limit[supply];
    }
    return is_closed       ? STATUS_NOT_ON_SALE
           : is_mixed      ? STATUS_MIXED_CURRENCIES
           : is_short      ? STATUS_SOLD_OUT
           : is_over_limit ? STATUS_LIMIT_REACHED
           : is_dear       ? STATUS_PRICE_CHANGED
                           : STATUS_ACCEPTED;
}

static char *write_intent(const struct wish *wish)
{
    GString *json = g_string_new(NULL);
    bool is_basket = wish->item_count > 1 || wish->id % 2;

    g_string_printf(json, "{\"id\":%d,\"user_id\":%d,\"queued_at\":%" G_GINT64_FORMAT ",%s", wish->id, wish->user,
                    FIRST_STAMP_MS + wish->queued_at, is_basket ? "\"items\":[{" : "");
    for (int item = 0; item < wish->item_count; item++)
        g_string_append_printf(json, "%s\"goods_id\":%d,\"quantity\":%d,\"max_price\":%d", item ? "},{" : "",
                               wish->goods[item], wish->quantities[item], wish->max_price);
    return g_string_free(g_string_append(json, is_basket ? "}]}" : "}"), FALSE);
}

static void cut_into_batches(struct run *run)
{
    for (int first = 0, count; first < run->count; first += count) {
        struct span payloads[MAX_INTENTS];

        count = 1 + below(run, 12);
        count = MIN(count, run->count - first);
        for (int i = 0; i < count; i++)
            payloads[i] = span_of(write_intent(&run->wishes[first + i]));
        struct batch *batch = batch_new("batch", payloads, count);
        for (int i = 0; i < count; i++)
            batch_own(batch, (char *)payloads[i].bytes);
        batch->now_ms = FIRST_STAMP_MS + 10;
        run->lanes[run->lane_count++] = (struct lane){ batch, run->wishes + first, false };
    }
}

static struct supply *supply_in(struct batch *batch, int supply)
{
    return catalog_get(&batch->catalog, supply >= GOODS, names[supply]);
}

static void take_turn(struct run *run, struct lane *lane)
{
    struct catalog *demand = &lane->batch->demand_ahead;

    catalog_clear(demand);
    catalog_init(demand);
    for (const struct lane *older = run->lanes; older < lane; older++) {
        for (int goods = 0; goods < GOODS && older->batch; goods++)
            catalog_get(demand, false, names[goods])->wanted += supply_in(older->batch, goods)->wanted;
    }
    batch_apply_demand(lane->batch, true);
}

static void read_facts(const struct books *books, struct lane *lane)
{
    struct batch *batch = lane->batch;

    for (int number = 0; number < SUPPLIES; number++) {
        struct supply *supply = supply_in(batch, number);

        supply->exists = true;
        supply->units_left = books->left[number];
        supply->per_user_limit = books->limit[number];
        if (!supply->is_group)
            supply->offer = books->offers[number];
        for (int goods = 0; goods < GOODS && supply->is_group; goods++) {
            struct offer *offer = &supply_in(batch, goods)->offer;

            if (books->counts_toward[goods][number]) {
                offer->groups[offer->group_count++] = supply;
                supply->ahead += catalog_get(&batch->demand_ahead, false, names[goods])->wanted;
            }
        }
        FOR_EACH_QUEUED (queued, batch)
            batch_holding(batch, queued->intent.user_id, supply)->held =
                books->held[number][lane->wishes[queued - batch->queued].user];
    }
    FOR_EACH_QUEUED (queued, batch) {
        if (books->is_decided[lane->wishes[queued - batch->queued].id]) {
            queued->decision->is_committed = true;
            queued->decision->reply.intent = &queued->intent;
        }
    }
}

static void commit(struct run *run, struct lane *lane, bool checks_ahead)
{
    struct books after = run->books;
    bool holds = true;

    FOR_EACH_QUEUED (queued, lane->batch) {
        const struct wish *wish = &lane->wishes[queued - lane->batch->queued];

        if (awaits_commit(queued)) {
            holds &= !after.is_decided[wish->id];
            record(&after, wish, queued->decision->reply.status);
        }
    }
    for (int number = 0; number < SUPPLIES; number++) {
        const struct supply *supply = supply_in(lane->batch, number);

        holds &= !supply->taken || after.left[number] >= (checks_ahead ? supply->ahead : 0);
        for (int user = 0; user < MAX_INTENTS; user++)
            holds &= !after.limit[number] || after.held[number][user] <= after.limit[number];
    }
    if (holds) {
        run->books = after;
        run->commits++;
    }
}

struct scenario {
    bool side_by_side, with_returning_buyers, with_repeats;
    bool with_operator; /* who takes units away after some lanes have read, and before any has written */
    bool checks_ahead;
};

/* Returns the books as they were before the first commit. */
static struct books settle(struct run *run, struct scenario scenario)
{
    struct books opening = run->books;

    cut_into_batches(run);
    for (int left = run->lane_count; left > 0;) {
        struct lane *lane = &run->lanes[scenario.side_by_side ? below(run, run->lane_count) : run->lane_count - left];

        if (!lane->batch)
            continue;
        if (scenario.with_operator && run->commits == 0 && below(run, 2)) {
            int64_t *units = &run->books.left[below(run, SUPPLIES)];

            *units = *units == UNLIMITED ? UNLIMITED : *units / 4;
            opening = run->books;
        }
        if (lane->is_about_to_write) {
            commit(run, lane, scenario.checks_ahead);
            lane->is_about_to_write = false;
            continue;
        }
        take_turn(run, lane);
        read_facts(&run->books, lane);
        if (decide(lane->batch, 1 + below(run, 20)) > 0) {
            lane->is_about_to_write = spares_those_ahead(lane->batch);
        } else {
            g_clear_pointer(&lane->batch, batch_free);
            left--;
        }
    }
    return opening;
}

/* Side by side, a loser may be given another reason that was true when it was read. An operator can make that any. */
static bool is_in_queue_order(int seed, struct scenario scenario)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct run run = { .random = random };
    bool is_same = true;

    invent_books(&run);
    invent_wishes(&run, scenario.with_returning_buyers, scenario.with_repeats);
    struct books expected = settle(&run, scenario);
    for (const struct wish *wish = run.wishes; wish < run.wishes + run.count; wish++) {
        enum status actual = run.books.status[wish->id];

        assert_true(run.books.is_decided[wish->id]);
        if (expected.is_decided[wish->id])
            continue;
        record(&expected, wish, serve_one(&expected, wish));
        enum status wanted = expected.status[wish->id];
        bool may_differ = scenario.with_operator || (scenario.side_by_side && actual == STATUS_LIMIT_REACHED);
        is_same &= may_differ ? (actual == STATUS_ACCEPTED) == (wanted == STATUS_ACCEPTED) : actual == wanted;
    }
    for (int supply = 0; supply < SUPPLIES; supply++)
        assert_true(run.books.left[supply] >= 0);
    return is_same;
}

static int count_disorders(struct scenario scenario)
{
    int count = 0;

    for (int seed = 0; seed < RUNS; seed++)
        count += !is_in_queue_order(seed, scenario);
    return count;
}

static void one_lane_with_returning_buyers_and_repeats(void **state)
{
    assert_int_equal(count_disorders((struct scenario){ .with_returning_buyers = true, .with_repeats = true }), 0);
}

static void lanes_side_by_side_while_an_operator_takes_units_away(void **state)
{
    assert_int_equal(
        count_disorders((struct scenario){ .side_by_side = true, .with_operator = true, .checks_ahead = true }), 0);
}

static void lanes_side_by_side(void **state)
{
    assert_int_equal(count_disorders((struct scenario){ .side_by_side = true, .checks_ahead = true }), 0);
}

static void the_write_must_check_what_is_ahead(void **state)
{
    assert_int_not_equal(count_disorders((struct scenario){ .side_by_side = true, .with_operator = true }), 0);
}

/* Which of one buyer's intents wins is then open. All must still be decided, within every limit and capacity. */
static void lanes_side_by_side_with_returning_buyers(void **state)
{
    struct scenario scenario = {
        .side_by_side = true, .with_returning_buyers = true, .with_repeats = true, .checks_ahead = true
    };

    assert_in_range(count_disorders(scenario), 0, RUNS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_lane_with_returning_buyers_and_repeats),
        cmocka_unit_test(lanes_side_by_side_while_an_operator_takes_units_away),
        cmocka_unit_test(lanes_side_by_side),
        cmocka_unit_test(the_write_must_check_what_is_ahead),
        cmocka_unit_test(lanes_side_by_side_with_returning_buyers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
