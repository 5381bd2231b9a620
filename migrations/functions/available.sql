-- The least that a goods and its groups have left.
CREATE FUNCTION orderq.available(goods orderq.goods) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT greatest(least(goods.stock, (SELECT min(offered - sales.sold) FROM orderq.groups, orderq.group_sales(id) AS sales
                                        WHERE id = ANY (goods.groups))), 0)
$$;
