-- Whoever holds an order's row decides what becomes of it. The lock is itself a write, so even a call that changes
-- nothing commits only once a synchronous standby has all that its answer rests on.
CREATE FUNCTION orderq.lock_order(order_id bigint) RETURNS orderq.orders
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    locked orderq.orders;
BEGIN
    SELECT * INTO locked FROM orderq.orders WHERE id = order_id FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = format('there is no order %s', order_id);
    END IF;
    PERFORM orderq.commit_durably();
    RETURN locked;
END $$;
