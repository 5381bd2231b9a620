-- Null if there is no such order.
CREATE FUNCTION orderq.read_order(order_id bigint, awaits_standby boolean) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    document text := (SELECT orderq.describe_order(orders) FROM orderq.orders WHERE id = order_id);
BEGIN
    IF document IS NOT NULL AND awaits_standby THEN
        PERFORM orderq.await_standby();
    END IF;
    RETURN document;
END $$;

-- A page of a buyer's orders, newest first.
CREATE FUNCTION orderq.read_orders(of_user text, before_id bigint, at_most integer) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    -- "+ 0" keeps the planner from walking all orders by id in search of this buyer's.
    ids bigint[] := ARRAY(SELECT id + 0 FROM orderq.orders WHERE user_id = of_user AND id + 0 < before_id
                          ORDER BY 1 DESC LIMIT at_most);
    documents text := (SELECT string_agg(orderq.describe_order(orders), ',' ORDER BY id DESC)
                       FROM orderq.orders WHERE id = ANY (ids));
BEGIN
    IF documents IS NOT NULL THEN
        PERFORM orderq.await_standby();
    END IF;
    RETURN concat('{"orders":[', documents, ']}');
END $$;
