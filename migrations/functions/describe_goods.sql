CREATE FUNCTION orderq.describe_goods(goods orderq.goods) RETURNS json
LANGUAGE sql STABLE AS $$
    SELECT json_build_object(
    'id', goods.id, 'name', goods.name, 'sku', goods.sku, 'price', goods.price::text, 'currency', goods.currency,
    'offered', goods.stock + goods.sold, 'sold', goods.sold, 'stock', goods.stock, 'on_sale', goods.on_sale,
    'starts_at', orderq.instant_text(goods.starts_at), 'ends_at', orderq.instant_text(goods.ends_at),
    'per_user_limit', goods.per_user_limit, 'pay_within', orderq.duration_text(extract(epoch FROM goods.pay_within)),
    'draw_at', orderq.instant_text(goods.draw_at), 'standby', goods.standby, 'groups', coalesce(goods.groups, '{}'))
$$;
