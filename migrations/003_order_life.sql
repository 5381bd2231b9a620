-- A pending order becomes paid, cancelled or expired, once. Whoever holds its row lock decides which.

-- The caller has locked the orders and seen that they are pending.
CREATE FUNCTION orderq.close_orders(order_ids bigint[], outcome text, reference text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET enable_nestloop = off AS $$
DECLARE
    goods_ids text[];
    goods_units bigint[];
BEGIN
    PERFORM orderq.commit_durably();
    WITH closed AS (
        UPDATE orderq.orders
        SET status = outcome, payment_ref = reference, paid_at = CASE WHEN outcome = 'paid' THEN now() END
        WHERE id = ANY (order_ids)
        RETURNING intent_id, user_id, goods_id, quantity, id
    ), logged AS (
        INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, order_id, status, closes_order)
        SELECT *, outcome, true FROM closed
    )
    SELECT array_agg(goods_id), array_agg(units) INTO goods_ids, goods_units
    FROM (SELECT goods_id, sum(quantity) AS units FROM closed GROUP BY goods_id) AS per_goods;

    IF outcome <> 'paid' THEN
        PERFORM orderq.lock_goods(goods_ids);
        UPDATE orderq.goods SET stock = stock + returned.units, sold = sold - returned.units
        FROM unnest(goods_ids, goods_units) AS returned (id, units)
        WHERE goods.id = returned.id AND goods.id = ANY (goods_ids);
    END IF;
END $$;

CREATE FUNCTION orderq.lock_order(order_id bigint) RETURNS orderq.orders
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    locked orderq.orders;
BEGIN
    SELECT * INTO locked FROM orderq.orders WHERE id = order_id FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = format('there is no order %s', order_id);
    END IF;
    RETURN locked;
END $$;

-- Returns paid, duplicate (already paid under another reference), expired or cancelled.
CREATE FUNCTION orderq.pay(order_id bigint, reference text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    locked orderq.orders := orderq.lock_order(order_id);
BEGIN
    IF locked.status = 'pending' THEN
        PERFORM orderq.close_orders(ARRAY[order_id], 'paid', reference);
        RETURN 'paid';
    ELSIF locked.status = 'paid' AND locked.payment_ref IS NULL AND reference IS NOT NULL THEN
        PERFORM orderq.commit_durably();
        UPDATE orderq.orders SET payment_ref = reference WHERE id = order_id; -- so that another one is told apart
    END IF;
    RETURN CASE WHEN locked.payment_ref <> reference THEN 'duplicate' ELSE locked.status END;
END $$;

-- Returns the order's status afterwards.
CREATE FUNCTION orderq.cancel(order_id bigint) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    locked orderq.orders := orderq.lock_order(order_id);
BEGIN
    IF locked.status = 'pending' THEN
        PERFORM orderq.close_orders(ARRAY[order_id], 'cancelled');
        RETURN 'cancelled';
    END IF;
    RETURN locked.status;
END $$;

-- Expires the longest overdue orders, and returns how many. It passes over those that are being paid, and those of
-- goods that someone keeps locked.
CREATE FUNCTION orderq.expire(at_most integer) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET lock_timeout = '200ms'
AS $$
DECLARE
    overdue bigint[];
    locked_goods text[] := '{}';
BEGIN
    FOR attempt IN 1 .. 2 LOOP
        BEGIN
            overdue := ARRAY(SELECT id FROM orderq.orders
                             WHERE status = 'pending' AND expires_at <= now() AND goods_id <> ALL (locked_goods)
                             ORDER BY expires_at LIMIT at_most FOR NO KEY UPDATE SKIP LOCKED);
            IF cardinality(overdue) > 0 THEN
                PERFORM orderq.close_orders(overdue, 'expired');
            END IF;
            RETURN cardinality(overdue);
        EXCEPTION WHEN lock_not_available THEN
            locked_goods := ARRAY(
                SELECT goods_id
                FROM (SELECT DISTINCT goods_id FROM orderq.orders WHERE status = 'pending' AND expires_at <= now()) AS due
                WHERE NOT EXISTS (SELECT FROM orderq.goods WHERE id = goods_id FOR NO KEY UPDATE SKIP LOCKED));
        END;
    END LOOP;
    RETURN 0;
END $$;
