-- The units that the goods' standby list may have. After its end, it is still owed those that came back in time.
CREATE FUNCTION orderq.standby_units(goods orderq.goods) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT greatest(least(orderq.available(goods), min(units_left - units)), 0)::bigint
    FROM (SELECT units, CASE group_id WHEN '' THEN goods.stock
                        ELSE (SELECT coalesce(offered, 9223372036854775807) - sold
                              FROM orderq.groups, orderq.group_sales(id) WHERE id = group_id) END AS units_left
          FROM orderq.late_units
          WHERE goods_id = goods.id AND ends_at = goods.ends_at AND group_id = ANY (goods.groups || '{""}')) AS late
$$;
