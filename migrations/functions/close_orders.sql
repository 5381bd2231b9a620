-- A pending order becomes paid, cancelled or expired, once: the caller has locked these and seen that they are pending.
CREATE FUNCTION orderq.close_orders(order_ids bigint[], outcome text, reference text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM orderq.commit_durably();
    UPDATE orderq.orders
    SET status = outcome, payment_ref = reference, paid_at = CASE WHEN outcome = 'paid' THEN now() END
    WHERE id = ANY (order_ids);
    PERFORM orderq.record_step(order_ids, outcome, reference);

    IF outcome <> 'paid' THEN
        PERFORM orderq.return_units(array_agg(goods_id), array_agg(units))
        FROM (SELECT goods_id, sum(quantity) AS units FROM orderq.order_items
              WHERE order_id = ANY (order_ids) GROUP BY goods_id) AS per_goods;
    END IF;
END $$;
