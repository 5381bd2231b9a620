-- Returns the order's status afterwards.
CREATE OR REPLACE FUNCTION orderq.cancel(order_id bigint) RETURNS text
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
