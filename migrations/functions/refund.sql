-- Returns refunded, also for a repeat of the reference, which does nothing; not_paid; or exceeds_order.
CREATE OR REPLACE FUNCTION orderq.refund(order_id bigint, reference text, restock boolean, items jsonb DEFAULT NULL)
RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    locked orderq.orders;
    remaining jsonb;
    goods_ids text[];
    units bigint[];
BEGIN
    IF coalesce(reference, '') = '' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a refund needs a reference, which makes it safe to repeat';
    ELSIF restock IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'restock must be true or false';
    END IF;
    items := orderq.sum_items(items);
    locked := orderq.lock_order(order_id);
    IF locked.status NOT IN ('paid', 'refunded') THEN
        RETURN 'not_paid';
    ELSIF EXISTS (SELECT FROM orderq.order_log AS log WHERE intent_id = locked.intent_id AND step > 0
                    AND status = 'refunded' AND log.reference = refund.reference) THEN
        RETURN 'refunded';
    END IF;

    SELECT jsonb_agg(jsonb_build_object('goods_id', goods_id, 'quantity', quantity - refunded) ORDER BY goods_id)
    INTO remaining FROM orderq.order_items AS item WHERE item.order_id = locked.id AND refunded < quantity;
    items := coalesce(items, remaining);
    IF remaining IS NULL OR EXISTS (
        SELECT FROM jsonb_to_recordset(items) AS asked (goods_id text, quantity numeric)
        LEFT JOIN jsonb_to_recordset(remaining) AS has (goods_id text, quantity numeric) USING (goods_id)
        WHERE asked.quantity > coalesce(has.quantity, 0)) THEN
        RETURN 'exceeds_order';
    END IF;

    SELECT array_agg(goods_id), array_agg(quantity) INTO goods_ids, units
    FROM jsonb_to_recordset(items) AS asked (goods_id text, quantity bigint);
    UPDATE orderq.basket_items AS item
    SET refunded = refunded + asked.count, restocked = restocked + asked.count * restock::integer
    FROM unnest(goods_ids, units) AS asked (id, count) WHERE item.order_id = locked.id AND goods_id = asked.id;
    UPDATE orderq.orders
    SET refunded = refunded + plain.count, restocked = restocked + plain.count * restock::integer,
        status = CASE WHEN items = remaining THEN 'refunded' ELSE status END
    FROM (SELECT CASE WHEN locked.goods_id IS NULL THEN 0 ELSE units[1] END) AS plain (count) WHERE id = locked.id;
    PERFORM orderq.record_step(ARRAY[order_id], 'refunded', reference,
                               jsonb_build_object('items', items, 'restock', restock));
    IF restock THEN
        PERFORM orderq.return_units(goods_ids, units);
    END IF;
    RETURN 'refunded';
END $$;
