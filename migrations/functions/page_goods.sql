-- A page of goods, each as [description, {available}]. Compiling this would take ten times as long as running it.
CREATE FUNCTION orderq.page_goods(after_id text, size integer) RETURNS json
LANGUAGE sql STABLE SET jit = off SET enable_seqscan = off AS $$
    WITH page AS MATERIALIZED (
        SELECT goods FROM orderq.goods WHERE id > after_id ORDER BY id LIMIT size
    ), capacity AS MATERIALIZED (
        SELECT jsonb_object_agg(id, offered - (SELECT sold FROM orderq.group_sales(id))) AS left_by_group
        FROM orderq.groups WHERE offered IS NOT NULL AND id IN (SELECT unnest((goods).groups) FROM page)
    )
    SELECT json_agg(json_build_array(orderq.describe_goods(goods), json_build_object('available', greatest(0, least(
               (goods).stock, (SELECT min((left_by_group -> id)::bigint) FROM unnest((goods).groups) AS id)))))
           ORDER BY (goods).id)
    FROM page, capacity
$$;
