-- A group's room, and the most of it that entries could take: the stock of its goods that are in an unfinished draw no
-- later than `until`, and of those that have latecomers. There is no row for a group with no capacity.
CREATE FUNCTION orderq.kept_units(group_id text, until timestamptz)
RETURNS TABLE (room numeric, for_draws numeric, in_all numeric)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT greatest(capacity.offered - sum(sold), 0), coalesce(sum(stock) FILTER (WHERE is_drawn), 0),
           coalesce(sum(stock) FILTER (WHERE is_drawn OR entered > 0 AND orderq.has_latecomers(goods)), 0)
    FROM (SELECT offered FROM orderq.groups WHERE id = group_id AND offered IS NOT NULL) AS capacity, orderq.goods,
         LATERAL (SELECT draw_at IN (SELECT draw_at FROM orderq.draw_secrets WHERE NOT is_finished AND draw_at <= until))
             AS its (is_drawn)
    WHERE groups @> ARRAY[group_id] GROUP BY capacity.offered;
END $$;
