-- Whoever holds an order's row decides what becomes of it.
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
