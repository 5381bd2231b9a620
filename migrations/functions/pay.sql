-- Returns paid, duplicate (already paid under another reference), expired or cancelled.
CREATE OR REPLACE FUNCTION orderq.pay(order_id bigint, reference text DEFAULT NULL) RETURNS text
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
