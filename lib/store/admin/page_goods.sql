-- $1: the id to start after; $2: how many
WITH page AS MATERIALIZED (
    SELECT goods FROM orderq.goods WHERE id > $1::text ORDER BY id LIMIT $2::integer
), capacity AS MATERIALIZED (
    SELECT jsonb_object_agg(id, offered - (SELECT sold FROM orderq.group_sales(id))) AS left_by_group
    FROM orderq.groups WHERE offered IS NOT NULL AND id IN (SELECT unnest((goods).groups) FROM page)
)
SELECT json_agg(json_build_array(orderq.describe_goods(goods), json_build_object('available', greatest(0, least(
           (goods).stock, (SELECT min((left_by_group -> id)::bigint) FROM unnest((goods).groups) AS id)))))
       ORDER BY (goods).id)
FROM page, capacity
