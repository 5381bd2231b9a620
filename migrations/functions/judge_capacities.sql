-- Refuses each group that would have sold more than it offers, because of a new `offered` or of goods that join it.
CREATE FUNCTION orderq.judge_capacities(goods orderq.goods_edit[], groups orderq.group_edit[])
RETURNS SETOF orderq.finding
LANGUAGE sql STABLE AS $$
    WITH moves AS (
        SELECT id, sum(CASE WHEN joins THEN (before).sold ELSE -(before).sold END) AS gained,
               min(line) FILTER (WHERE joins) AS joined_at
        FROM unnest(goods),
             LATERAL (SELECT DISTINCT id, id = ANY ((after).groups) AS joins
                      FROM unnest((before).groups || (after).groups) AS id) AS membership
        WHERE (before).sold > 0 AND joins <> (id = ANY ((before).groups))
        GROUP BY id
    ), resized AS (
        SELECT (after).id, (after).offered, line AS resized_at FROM unnest(groups)
        WHERE (after).offered IS DISTINCT FROM (before).offered
    ), outcome AS (
        SELECT id, resized_at, joined_at, coalesce(gained, 0) + (SELECT sold FROM orderq.group_sales(id)) AS sold,
               CASE WHEN resized_at IS NOT NULL THEN offered
                    ELSE (SELECT kept.offered FROM orderq.groups AS kept WHERE kept.id = moves.id) END AS offered
        FROM moves FULL JOIN resized USING (id)
    )
    SELECT 'refusal', coalesce(resized_at, joined_at),
           format(CASE WHEN joined_at IS NULL THEN 'group "%s" has sold %s units, so offered cannot be %s'
                       ELSE 'with the goods that join it, group "%s" has sold %s units, so offered cannot be %s' END,
                  id, sold, offered)
    FROM outcome WHERE offered < sold AND coalesce(resized_at, joined_at) IS NOT NULL
$$;
