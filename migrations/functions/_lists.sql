-- What a worker passes to orderq.settle. (The name of this file has it installed first.) Each type is a list, as one
-- array for each of its columns, which PostgreSQL takes in several times faster than an array of rows.

-- Sorted by intent id, so that two batches with ids in common cannot deadlock. A basket has no goods or quantity.
CREATE TYPE orderq.decision_list AS (
    intent_ids text[], user_ids text[], goods_ids text[], quantities integer[], statuses text[],
    queued_at timestamptz[], details jsonb[], steps integer[],
    order_offsets integer[] -- from the write's first order id
);

-- In queue order. A basket has no quantity, and its goods is the one with the least time to pay.
CREATE TYPE orderq.order_list AS (
    intent_ids text[], user_ids text[],
    goods integer[], -- positions in goods_claims
    quantities integer[], metas jsonb[]
);

-- Of the baskets among those orders.
CREATE TYPE orderq.item_list AS (order_offsets integer[], goods integer[], quantities integer[]);

-- The entries that a batch from the queue opens, or else those that it decides again. One with a position joins standby.
CREATE TYPE orderq.entry_list AS (
    intent_ids text[], user_ids text[], goods_ids text[], positions integer[],
    quantities integer[], places bigint[], queued_at timestamptz[], payloads text[] -- only of those that it opens
);

-- The units that the orders take, those that must be left for older batches and for entries, and what was read of
-- each goods or group.
CREATE TYPE orderq.goods_claims AS (
    ids text[], units bigint[], ahead bigint[], rules_digests bigint[],
    prices text[], currencies text[], pay_within interval[]
);
CREATE TYPE orderq.group_claims AS (ids text[], ahead bigint[], revisions bigint[]);
