-- Returns the totals of the baskets, in order.
CREATE FUNCTION orderq.insert_orders(first_id bigint, list orderq.order_list, items orderq.item_list,
                                     claims orderq.goods_claims) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    -- A subscript takes constant time only in a variable of its own.
    goods_ids text[] := claims.ids;
    prices numeric[] := claims.prices;
    currencies text[] := claims.currencies;
    pay_within interval[] := claims.pay_within;
    totals text[];
BEGIN
    INSERT INTO orderq.orders (id, intent_id, user_id, goods_id, quantity, price, currency, meta, expires_at)
    SELECT id, intent_id, user_id, CASE WHEN quantity IS NOT NULL THEN goods_ids[goods] END, quantity,
           CASE WHEN quantity IS NOT NULL THEN prices[goods] END, currencies[goods], meta, now() + pay_within[goods]
    FROM (SELECT generate_series(first_id, first_id + cardinality(list.goods) - 1) AS id,
                 unnest(list.intent_ids) AS intent_id, unnest(list.user_ids) AS user_id, unnest(list.goods) AS goods,
                 unnest(list.quantities) AS quantity, unnest(list.metas) AS meta) AS accepted;
    INSERT INTO orderq.events (first_order_id, order_count, type)
    VALUES (first_id, cardinality(list.goods), 'accepted');

    IF cardinality(items.goods) > 0 THEN
        WITH inserted AS (
            INSERT INTO orderq.basket_items (order_id, goods_id, quantity, price)
            SELECT first_id + order_offset, goods_ids[goods], quantity, prices[goods]
            FROM (SELECT unnest(items.order_offsets) AS order_offset, unnest(items.goods) AS goods,
                         unnest(items.quantities) AS quantity) AS item
            RETURNING order_id, price * quantity AS amount)
        SELECT ARRAY(SELECT sum(amount)::text FROM inserted GROUP BY order_id ORDER BY order_id) INTO totals;
    END IF;
    RETURN totals;
END $$;
