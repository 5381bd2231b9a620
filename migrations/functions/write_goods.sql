-- Columns are named, since a shop may have added its own.
CREATE FUNCTION orderq.write_goods(edits orderq.goods_edit[]) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO orderq.goods (id, name, sku, price, currency, on_sale, stock, sold, applied_offered, starts_at, ends_at,
                              per_user_limit, pay_within, draw_at, standby, groups)
    SELECT id, name, sku, price, currency, on_sale, stock, sold, applied_offered, starts_at, ends_at,
           per_user_limit, pay_within, draw_at, standby, groups
    FROM (SELECT (after).* FROM unnest(edits) WHERE (before).id IS NULL OR before *<> after) AS changed
    ON CONFLICT (id) DO UPDATE
    SET name = excluded.name, sku = excluded.sku, price = excluded.price, currency = excluded.currency,
        on_sale = excluded.on_sale, stock = excluded.stock + excluded.sold - goods.sold,
        applied_offered = excluded.applied_offered, starts_at = excluded.starts_at, ends_at = excluded.ends_at,
        per_user_limit = excluded.per_user_limit, pay_within = excluded.pay_within, draw_at = excluded.draw_at,
        standby = excluded.standby, groups = excluded.groups
$$;
