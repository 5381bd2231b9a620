-- Each goods as a buyer would find it now. `available` is the least that it and its groups have left.
CREATE FUNCTION orderq.goods_states()
RETURNS TABLE (id text, name text, sku text, groups text[], stock bigint, sold bigint, revision bigint, available bigint,
               state text)
LANGUAGE sql STABLE AS $$
    WITH capacities AS MATERIALIZED (
        SELECT jsonb_object_agg(id, greatest(offered - sales.sold, 0)) AS units_left
        FROM orderq.groups, orderq.group_sales(id) AS sales WHERE offered IS NOT NULL
    )
    SELECT id, name, sku, groups, stock, sold, revision, available,
           CASE WHEN NOT on_sale OR starts_at = 'infinity' THEN 'withdrawn'
                WHEN ends_at <= now() THEN 'ended'
                WHEN starts_at > now() THEN 'upcoming'
                WHEN available = 0 THEN 'sold_out'
                ELSE 'on_sale' END
    FROM (SELECT *, CASE WHEN groups = '{}' THEN stock
                         ELSE least(stock, (SELECT min(((SELECT units_left FROM capacities) -> group_id)::bigint)
                                            FROM unnest(groups) AS group_id)) END AS available
          FROM orderq.goods OFFSET 0) AS goods
$$;
