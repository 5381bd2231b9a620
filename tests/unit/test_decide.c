/* Batches, settled in any order that the turn rule allows, must give the decisions of one-at-a-time queue order. */
#include "tests/unit/unit.h"

#include "sale/decide.h"

#define RUNS 3000
#define GOODS 3 /* and one more that does not exist */
#define USERS 6
#define MAX_INTENTS 40

struct wish {
    int id, user, goods, quantity, queued_at;
};

/* A stand-in for the database. */
struct books {
    struct goods goods[GOODS];
    int held[GOODS][USERS];
    bool is_decided[MAX_INTENTS];
    enum status status[MAX_INTENTS];
};

struct run {
    GRand *random;
    struct books books;
    struct wish wishes[MAX_INTENTS];
    int count;
};

static int below(struct run *run, int limit)
{
    return g_rand_int_range(run->random, 0, limit);
}

/* Between one buyer's intents under a limit, or two uses of one id, only a single lane promises queue order. */
static void invent(struct run *run, bool with_limits_and_repeats)
{
    for (int i = 0; i < GOODS; i++)
        run->books.goods[i] = (struct goods){
            .reading = { NULL, below(run, 25), below(run, 8) > 0, below(run, 3) ? NO_TIME : 2,
                         below(run, 3) ? NO_TIME : 8 },
            .per_user_limit = with_limits_and_repeats ? below(run, 5) : 0,
        };
    run->count = 1 + below(run, MAX_INTENTS);
    for (int i = 0; i < run->count; i++) {
        int id = with_limits_and_repeats && below(run, 5) == 0 ? below(run, i + 1) : i;
        run->wishes[i] =
            (struct wish){ id, below(run, USERS), below(run, GOODS + 1), 1 + below(run, 4), below(run, 10) };
    }
}

static void record(struct books *books, const struct wish *wish, enum status status)
{
    assert_false(books->is_decided[wish->id]);
    books->is_decided[wish->id] = true;
    books->status[wish->id] = status;
    if (status == STATUS_ACCEPTED) {
        books->goods[wish->goods].reading.stock -= wish->quantity;
        books->held[wish->goods][wish->user] += wish->quantity;
    }
}

static enum status serve_one(const struct books *books, const struct wish *wish)
{
    if (wish->goods == GOODS)
        return STATUS_UNKNOWN_GOODS;

    const struct goods *goods = &books->goods[wish->goods];
    if (!goods->reading.on_sale || wish->queued_at < goods->reading.starts_at_ms ||
        (goods->reading.ends_at_ms != NO_TIME && wish->queued_at >= goods->reading.ends_at_ms))
        return STATUS_NOT_ON_SALE;
    if (wish->quantity > goods->reading.stock)
        return STATUS_SOLD_OUT;
    if (goods->per_user_limit && books->held[wish->goods][wish->user] + wish->quantity > goods->per_user_limit)
        return STATUS_LIMIT_REACHED;
    return STATUS_ACCEPTED;
}

static struct batch *open_batch(const struct wish *wishes, int count)
{
    struct span payloads[MAX_INTENTS];

    for (int i = 0; i < count; i++)
        payloads[i] = span_of(
            g_strdup_printf("{\"id\":%d,\"user_id\":%d,\"goods_id\":%d,\"quantity\":%d,\"queued_at\":%d}", wishes[i].id,
                            wishes[i].user, wishes[i].goods, wishes[i].quantity, wishes[i].queued_at));
    struct batch *batch = batch_new("batch", payloads, count);
    for (int i = 0; i < count; i++)
        batch_own(batch, (char *)payloads[i].bytes);
    return batch;
}

static void read_facts(const struct books *books, const struct wish *wishes, struct batch *batch)
{
    FOR_EACH_ENTRY (entry, batch) {
        const struct wish *wish = wishes++;

        entry->lot->exists = wish->goods < GOODS;
        if (entry->lot->exists) {
            entry->lot->goods = books->goods[wish->goods];
            entry->lot->goods.reading.goods_id = entry->intent.goods_id;
            batch_buyer(batch, entry->intent.user_id, entry->lot)->held = books->held[wish->goods][wish->user];
        }
        if (books->is_decided[wish->id]) {
            entry->decision->committed = true;
            entry->decision->reply.intent = &entry->intent;
        }
    }
}

static void learn_ahead(struct batch *batch, struct batch *const *older, int older_count)
{
    FOR_EACH_LOT (lot, batch) {
        lot->ahead = 0;
        for (int i = 0; i < older_count; i++) {
            const struct lot *theirs = older[i] ? batch_lot(older[i], lot->goods.reading.goods_id) : NULL;
            lot->ahead += theirs ? theirs->wanted : 0;
        }
    }
}

/* Cuts the queue into batches, and has lanes write slices of them in a random order. */
static void settle(struct run *run, bool side_by_side)
{
    struct batch *batches[MAX_INTENTS] = { 0 };
    int firsts[MAX_INTENTS] = { 0 }, count = 0;

    for (int first = 0; first < run->count; first += batches[count++]->entry_count) {
        int size = 1 + below(run, 12);
        firsts[count] = first;
        batches[count] = open_batch(run->wishes + first, MIN(size, run->count - first));
    }
    for (int left = count; left > 0;) {
        int chosen = side_by_side ? below(run, count) : count - left;
        struct batch *batch = batches[chosen];
        const struct wish *wishes = run->wishes + firsts[chosen];

        if (!batch)
            continue;
        learn_ahead(batch, batches, chosen);
        read_facts(&run->books, wishes, batch);
        if (decide(batch, 1 + below(run, 20)) == 0) {
            g_clear_pointer(&batches[chosen], batch_free);
            left--;
        } else if (spares_those_ahead(batch)) {
            FOR_EACH_ENTRY (entry, batch) {
                if (entry_awaits_commit(entry))
                    record(&run->books, &wishes[entry - batch->entries], entry->decision->reply.status);
            }
        }
    }
}

static void compare_with_queue_order(bool side_by_side)
{
    for (int seed = 0; seed < RUNS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct run run = { .random = random };

        invent(&run, !side_by_side);
        struct books expected = run.books;
        for (const struct wish *wish = run.wishes; wish < run.wishes + run.count; wish++) {
            if (!expected.is_decided[wish->id])
                record(&expected, wish, serve_one(&expected, wish));
        }
        settle(&run, side_by_side);
        if (memcmp(expected.status, run.books.status, sizeof expected.status) != 0 ||
            memcmp(expected.is_decided, run.books.is_decided, sizeof expected.is_decided) != 0)
            fail_msg("seed %d gave other decisions", seed);
    }
}

static void one_lane_with_limits_and_repeats(void **state)
{
    compare_with_queue_order(false);
}

static void lanes_side_by_side(void **state)
{
    compare_with_queue_order(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_lane_with_limits_and_repeats),
        cmocka_unit_test(lanes_side_by_side),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
