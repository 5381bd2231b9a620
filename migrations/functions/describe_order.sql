-- An order as JSON. These join text, which costs less than json_build_object, and most are simple enough to be inlined.
CREATE FUNCTION orderq.json_text(value text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(to_json(value)::text, 'null')
$$;

CREATE FUNCTION orderq.json_instant(moment timestamptz) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN isfinite(moment) THEN rtrim(to_json(moment AT TIME ZONE 'UTC')::text, '"') || 'Z"'
                ELSE orderq.json_text(moment::text) END
$$;

CREATE FUNCTION orderq.describe_item(goods_id text, quantity integer, price numeric, refunded integer) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat('{"goods_id":', to_json(goods_id), ',"quantity":', quantity, ',"price":"', price, '","refunded":',
                  refunded, '}')
$$;

CREATE FUNCTION orderq.describe_basket(of_order bigint) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT concat(sum(price * quantity), '","items":[',
                          string_agg(orderq.describe_item(goods_id, quantity, price, refunded), ',' ORDER BY goods_id))
            FROM orderq.basket_items WHERE order_id = of_order);
END $$;

CREATE FUNCTION orderq.describe_order(it orderq.orders) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat(
        '{"id":', it.id, ',"status":"', it.status, '","intent_id":', to_json(it.intent_id),
        ',"user_id":', to_json(it.user_id), ',"goods_id":', orderq.json_text(it.goods_id),
        ',"quantity":', coalesce(it.quantity::text, 'null'),
        ',"price":', coalesce('"' || it.price::text || '"', 'null'), ',"total":"',
        CASE WHEN it.goods_id IS NULL THEN orderq.describe_basket(it.id)
             ELSE concat(it.price * it.quantity, '","items":[',
                         orderq.describe_item(it.goods_id, it.quantity, it.price, it.refunded)) END,
        '],"currency":', orderq.json_text(it.currency), ',"created_at":', orderq.json_instant(it.created_at),
        ',"expires_at":', orderq.json_instant(it.expires_at), ',"paid_at":', orderq.json_instant(it.paid_at),
        ',"payment_ref":', orderq.json_text(it.payment_ref), ',"meta":', coalesce(it.meta::text, 'null'), '}')
$$;
