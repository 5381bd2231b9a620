-- For the orders API: calls pay, cancel, extend or refund on each order, with its arguments by name. The result is null
-- for an unknown order. It is `locked` for one that somebody holds, since waiting would take up a connection.
CREATE FUNCTION orderq.change_orders(action text, order_ids bigint[], arguments jsonb[])
RETURNS TABLE (result text, document text)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET lock_timeout = '50ms'
AS $$
DECLARE
    order_id bigint;
    given jsonb;
BEGIN
    FOR i IN 1 .. cardinality(order_ids) LOOP
        order_id := order_ids[i];
        given := arguments[i];
        PERFORM FROM orderq.orders WHERE id = order_id FOR NO KEY UPDATE SKIP LOCKED;
        IF FOUND THEN
            result := CASE action
                WHEN 'pay' THEN orderq.pay(order_id, given ->> 'reference', (given ->> 'amount')::numeric)
                WHEN 'cancel' THEN orderq.cancel(order_id)
                WHEN 'extend' THEN orderq.extend(order_id, (given ->> 'within')::interval)
                WHEN 'refund' THEN orderq.refund(order_id, given ->> 'reference', (given ->> 'restock')::boolean,
                                                 (given ->> 'items')::jsonb) END;
            document := (SELECT orderq.describe_order(orders) FROM orderq.orders WHERE id = order_id);
        ELSE
            result := (SELECT 'locked' FROM orderq.orders WHERE id = order_id);
            document := NULL;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
