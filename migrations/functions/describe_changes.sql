-- The differences that a goods file can make, each as {"from": "199.00", "to": "179.00"}.
CREATE FUNCTION orderq.describe_changes(before orderq.goods, after orderq.goods) RETURNS TABLE (key text, change json)
LANGUAGE sql STABLE AS $$
    SELECT key, json_build_object('from', was, 'to', becomes)
    FROM ROWS FROM (json_each(orderq.describe_goods(before)), json_each(orderq.describe_goods(after)))
        AS field (key, was, same_key, becomes)
    WHERE key NOT IN ('id', 'sold', 'stock') AND was::text <> becomes::text
$$;
