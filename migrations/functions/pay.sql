-- Returns paid, duplicate (already paid under another reference), wrong_amount, expired or cancelled. A reference
-- always gets its first answer again.
CREATE OR REPLACE FUNCTION orderq.pay(order_id bigint, reference text, amount numeric) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    locked orderq.orders := orderq.lock_order(order_id);
    earlier_refusal text;
    answer text;
BEGIN
    SELECT details ->> 'result' INTO earlier_refusal FROM orderq.order_log AS log
    WHERE intent_id = locked.intent_id AND step > 0 AND status = 'payment_refused'
      AND log.reference IS NOT DISTINCT FROM pay.reference;

    IF earlier_refusal IS NOT NULL AND reference IS NOT NULL THEN
        RETURN earlier_refusal;
    ELSIF locked.payment_ref = reference THEN
        RETURN 'paid';
    ELSIF locked.status IN ('cancelled', 'expired') THEN
        answer := locked.status;
    ELSIF locked.payment_ref <> reference
          OR locked.status = 'refunded' AND locked.payment_ref IS DISTINCT FROM reference THEN
        answer := 'duplicate';
    ELSIF amount IS NOT NULL AND amount <> coalesce(locked.price * locked.quantity, orderq.order_total(order_id)) THEN
        answer := 'wrong_amount';
    ELSE
        IF locked.status = 'pending' THEN
            PERFORM orderq.close_orders(ARRAY[order_id], 'paid', reference);
        ELSIF reference IS NOT NULL THEN
            UPDATE orderq.orders SET payment_ref = reference WHERE id = order_id; -- so that another one is told apart
        END IF;
        RETURN 'paid';
    END IF;

    IF earlier_refusal IS NULL THEN
        PERFORM orderq.record_step(ARRAY[order_id], 'payment_refused', reference,
                                   jsonb_build_object('result', answer, 'amount', amount::text));
    END IF;
    RETURN answer;
END $$;

CREATE OR REPLACE FUNCTION orderq.pay(order_id bigint, reference text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN orderq.pay(order_id, reference, NULL);
END $$;
