-- What these buyers hold of each goods and group that has a limit, and whether any of it is in the orders `recent`.
CREATE FUNCTION orderq.read_holdings(user_ids text[], recent int8range DEFAULT 'empty')
RETURNS TABLE (user_id text, is_group boolean, id text, units bigint, per_user_limit integer, has_gained boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET enable_nestloop = on SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT user_id, supply.is_group, supply.id, sum(units)::bigint, supply.per_user_limit, bool_or(is_recent)
    FROM (SELECT user_id, goods_id, sum(units) AS units, bool_or(order_id <@ recent) AS is_recent
          FROM orderq.holdings WHERE user_id = ANY (user_ids) GROUP BY 1, 2) AS held,
    LATERAL (SELECT id, per_user_limit, groups FROM orderq.goods WHERE id = held.goods_id OFFSET 0) AS goods,
    LATERAL (SELECT false, goods.id, goods.per_user_limit
             UNION ALL
             SELECT true, id, per_user_limit FROM orderq.groups WHERE id = ANY (goods.groups)
    ) AS supply (is_group, id, per_user_limit)
    WHERE supply.per_user_limit IS NOT NULL
    GROUP BY 1, 2, 3, 5;
END $$;
