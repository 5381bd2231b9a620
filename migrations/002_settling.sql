-- What a worker calls to settle a batch. Each function is one autocommit statement, so no lock outlives a round trip,
-- and runs as its owner, so the worker's role needs no right on any table.
--
-- Plans are pinned to indexes because one cached while a table was tiny would scan it for the rest of the sale.

CREATE FUNCTION orderq.schema_version() RETURNS integer
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN (SELECT max(version) FROM orderq.migrations);

-- Everything in a goods row, other than its stock, that a sale depends on.
CREATE FUNCTION orderq.terms(goods orderq.goods) RETURNS bigint
LANGUAGE sql STABLE
RETURN hash_record_extended(
    ROW(goods.price, goods.on_sale, goods.starts_at, goods.ends_at, goods.per_user_limit, goods.pay_within), 0);

-- Rounded up, so that comparing with a stamp in whole milliseconds is exact. Infinities become years 1970 and 9999.
CREATE FUNCTION orderq.unix_ms(moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE
RETURN CASE WHEN moment IS NOT NULL THEN least(greatest(ceil(extract(epoch FROM moment) * 1000), 0), 253402300799000) END;

CREATE VIEW orderq.goods_facts AS
SELECT id, stock, on_sale, orderq.unix_ms(starts_at) AS starts_at_ms, orderq.unix_ms(ends_at) AS ends_at_ms,
       per_user_limit, price::text, (extract(epoch FROM pay_within) * 1000000)::bigint AS pay_within_us,
       orderq.terms(goods)
FROM orderq.goods;

CREATE FUNCTION orderq.read_goods(goods_ids text[]) RETURNS SETOF orderq.goods_facts
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    RETURN QUERY SELECT * FROM orderq.goods_facts WHERE id = ANY (goods_ids);
END $$;

CREATE FUNCTION orderq.read_decisions(intent_ids text[])
RETURNS TABLE (intent_id text, user_id text, goods_id text, quantity integer, status text, order_id bigint,
               price text, expires_at timestamptz)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
BEGIN
    RETURN QUERY
    SELECT log.intent_id, log.user_id, log.goods_id, log.quantity, log.status, log.order_id,
           orders.price::text, orders.expires_at
    FROM orderq.order_log AS log LEFT JOIN orderq.orders ON orders.id = log.order_id
    WHERE log.intent_id = ANY (intent_ids) AND NOT log.closes_order;
END $$;

-- The units in live orders of goods with a limit, for those of the buyers who have any.
CREATE FUNCTION orderq.read_holdings(user_ids text[])
RETURNS TABLE (user_id text, goods_id text, units bigint, per_user_limit integer)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM (SELECT orders.user_id, orders.goods_id, sum(orders.quantity),
                          (SELECT goods.per_user_limit FROM orderq.goods WHERE goods.id = orders.goods_id) AS at_most
                   FROM orderq.orders
                   WHERE orders.user_id = ANY (user_ids) AND orders.status IN ('pending', 'paid')
                   GROUP BY 1, 2) AS held
    WHERE at_most IS NOT NULL;
END $$;

-- Makes this transaction's commit wait for the disk even where the server's default does not.
CREATE FUNCTION orderq.commit_durably() RETURNS text
LANGUAGE sql
RETURN CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END;

-- Returns the first of `count` consecutive order ids. They follow the clock (microseconds since 2026), so a restored
-- or promoted database cannot issue one again.
CREATE FUNCTION orderq.deal_order_ids(count integer) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    first_id bigint;
BEGIN
    PERFORM pg_advisory_xact_lock('orderq.order_ids'::regclass::oid::integer, 0);
    first_id := greatest(nextval('orderq.order_ids'),
                         extract(epoch FROM clock_timestamp() - timestamptz '2026-01-01Z') * 1000000);
    first_id := setval('orderq.order_ids', first_id + count) - count;
    RAISE SQLSTATE 'OQ000'; -- rolling this block back frees the lock now; a sequence is never rolled back
EXCEPTION WHEN SQLSTATE 'OQ000' THEN
    RETURN first_id;
END $$;

-- Locks goods in id order, which is what keeps sales, cancellations and expiry from deadlocking.
CREATE FUNCTION orderq.lock_goods(goods_ids text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- One look-up each. With = ANY, every row that had to be waited for would have the whole array sorted again.
    PERFORM FROM (SELECT unnest(goods_ids) COLLATE "C" AS id ORDER BY 1) AS wanted,
        LATERAL (SELECT FROM orderq.goods WHERE id = wanted.id FOR NO KEY UPDATE) AS locked;
END $$;

-- Commits a batch's decisions, or fails whole if anything that they rest on no longer holds:
--   23505  an id is already decided
--   OQ001  a goods has too little stock, or other terms
--   OQ002  a buyer would pass a limit
-- Arrays with one prefix are the columns of one list. The goods rows are touched last, to hold their locks briefly.
CREATE FUNCTION orderq.settle(
    -- Decisions, sorted by intent id so that two batches with ids in common cannot deadlock.
    log_intent_ids text[], log_user_ids text[], log_goods_ids text[], log_quantities integer[], log_statuses text[],
    log_queued_at timestamptz[], log_order_offsets integer[],
    -- Orders, in queue order, with their positions in the lists before and after.
    order_log_rows integer[], order_goods integer[], order_metas jsonb[],
    -- The goods that they take from, as read.
    goods_ids text[], goods_units bigint[], goods_terms bigint[], goods_prices numeric[], goods_pay_within interval[],
    -- Buyers who gain goods that have a limit.
    buyer_user_ids text[], buyer_goods_ids text[],
    OUT first_order_id bigint, OUT ordered_at timestamptz, OUT stocks_left bigint[])
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET enable_mergejoin = off SET enable_nestloop = off
SET lock_timeout = '200ms' -- under deadlock_timeout, so that an operator's UPDATE is never a deadlock's victim
AS $$
DECLARE
    returning_buyers text[];
BEGIN
    PERFORM orderq.commit_durably();
    ordered_at := now();
    IF cardinality(order_log_rows) > 0 THEN
        first_order_id := orderq.deal_order_ids(cardinality(order_log_rows));
    END IF;

    INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, status, queued_at, order_id)
    SELECT unnest(log_intent_ids), unnest(log_user_ids), unnest(log_goods_ids), unnest(log_quantities),
           unnest(log_statuses), unnest(log_queued_at), first_order_id + unnest(log_order_offsets);
    IF first_order_id IS NULL THEN
        RETURN;
    END IF;

    INSERT INTO orderq.orders (id, intent_id, user_id, goods_id, quantity, price, meta, expires_at)
    SELECT first_order_id + log_order_offsets[log], log_intent_ids[log], log_user_ids[log], goods_ids[goods],
           log_quantities[log], goods_prices[goods], meta, ordered_at + goods_pay_within[goods]
    FROM (SELECT unnest(order_log_rows) AS log, unnest(order_goods) AS goods, unnest(order_metas) AS meta) AS accepted;

    IF cardinality(goods_ids) > 1 THEN
        PERFORM orderq.lock_goods(goods_ids);
    END IF;
    WITH decremented AS (
        UPDATE orderq.goods SET stock = stock - taken.units, sold = sold + taken.units
        FROM unnest(goods_ids, goods_units, goods_terms) WITH ORDINALITY AS taken (id, units, terms, position)
        WHERE goods.id = taken.id AND goods.id = ANY (goods_ids)
          AND goods.stock >= taken.units AND orderq.terms(goods) = taken.terms
        RETURNING taken.position, goods.stock)
    SELECT array_agg(stock ORDER BY position) INTO stocks_left FROM decremented;
    IF cardinality(stocks_left) IS DISTINCT FROM cardinality(goods_ids) THEN
        RAISE SQLSTATE 'OQ001' USING MESSAGE = 'goods changed since they were read; the worker will read them again';
    END IF;

    -- In statements of their own, whose snapshots have the orders of whoever held the locks before us. Only a buyer
    -- with orders from another write can be over a limit.
    IF cardinality(buyer_user_ids) > 0 THEN
        returning_buyers := ARRAY(SELECT user_id FROM orderq.orders
                                  WHERE user_id = ANY (buyer_user_ids)
                                  AND id - first_order_id NOT BETWEEN 0 AND cardinality(order_log_rows) - 1);
        PERFORM FROM orderq.read_holdings(returning_buyers) AS held
        WHERE held.units > held.per_user_limit
          AND (held.user_id, held.goods_id) IN (SELECT unnest(buyer_user_ids), unnest(buyer_goods_ids));
        IF FOUND THEN
            RAISE SQLSTATE 'OQ002' USING MESSAGE = 'a buyer has earlier orders; the worker will read them';
        END IF;
    END IF;
END $$;

-- The gate's readings: a digest of all goods, alone if it equals known_digest, and otherwise with every goods.
CREATE FUNCTION orderq.read_gate(known_digest text)
RETURNS TABLE (id text, stock bigint, on_sale boolean, starts_at_ms bigint, ends_at_ms bigint, digest text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    SELECT coalesce(bit_xor(hash_record_extended(ROW(g.id, g.stock, g.on_sale, g.starts_at, g.ends_at), g.stock)), 0)
    INTO digest FROM orderq.goods AS g;
    RETURN NEXT;
    IF digest <> known_digest THEN
        RETURN QUERY SELECT g.id, g.stock, g.on_sale, g.starts_at_ms, g.ends_at_ms, NULL FROM orderq.goods_facts AS g;
    END IF;
END $$;
