-- The goods that are off sale and have orders or entries. `kept_because` is null for those that may be pruned.
-- A goods that is off sale and has never had an order may be yet to come, and so is not over.
CREATE FUNCTION orderq.judge_offers(before timestamptz) RETURNS TABLE (id text, revision bigint, kept_because text)
LANGUAGE sql STABLE SET jit = off AS $$
    WITH sales AS (
        SELECT goods_id AS id, count(*) FILTER (WHERE status = 'pending') AS pending
        FROM (SELECT goods_id, status FROM orderq.orders WHERE goods_id IS NOT NULL
              UNION ALL
              SELECT item.goods_id, status FROM orderq.basket_items AS item JOIN orderq.orders ON id = order_id) AS items
        GROUP BY 1
    ), recent AS NOT MATERIALIZED (
        SELECT * FROM orderq.order_log WHERE created_at >= before
    ), active AS (
        SELECT goods_id AS id FROM recent WHERE goods_id IS NOT NULL
        UNION
        SELECT item.goods_id FROM recent JOIN orderq.basket_items AS item USING (order_id) WHERE recent.goods_id IS NULL
        UNION
        SELECT item ->> 'goods_id' FROM recent, jsonb_array_elements(details -> 'items') AS item WHERE goods_id IS NULL
    ), offers AS (
        SELECT id, revision, groups, pending, entered + standing_by AS entries,
               NOT on_sale OR ends_at <= now() AS is_off_sale,
               CASE WHEN pruned_at IS NOT NULL OR ends_at < before THEN NULL
                    WHEN on_sale OR pending IS NULL THEN 'it ended later'
                    WHEN greatest(starts_at, draw_at) >= before THEN 'it is withdrawn, but starts or is drawn later'
                    WHEN active.id IS NOT NULL THEN 'it is withdrawn, but has had activity since'
               END AS not_over_because
        FROM orderq.goods LEFT JOIN sales USING (id) LEFT JOIN active USING (id)
    ), live_limits AS (
        SELECT groups.id AS group_id, min(offers.id) AS live_id
        FROM offers CROSS JOIN unnest(offers.groups) AS group_id JOIN orderq.groups ON groups.id = group_id
        WHERE per_user_limit IS NOT NULL AND (not_over_because IS NOT NULL OR entries > 0)
        GROUP BY 1
    ), bound AS (
        SELECT id, min(format('its orders count toward the limit of group "%s", whose goods "%s" is not over', group_id,
                              live_id)) AS bound_because
        FROM offers CROSS JOIN unnest(groups) AS its (group_id) JOIN live_limits USING (group_id) GROUP BY id
    )
    SELECT id, revision, coalesce(CASE WHEN entries > 0 THEN format('it has open entries: %s', entries)
                                       WHEN pending > 0 THEN format('it has pending orders: %s', pending) END,
                                  not_over_because, bound_because)
    FROM offers LEFT JOIN bound USING (id) WHERE is_off_sale AND (pending IS NOT NULL OR entries > 0)
$$;
