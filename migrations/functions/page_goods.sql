-- A page of goods, each as [description, {available}]. Compiling this would take ten times as long as running it.
CREATE FUNCTION orderq.page_goods(after_id text, size integer) RETURNS json
LANGUAGE sql STABLE SET jit = off SET enable_seqscan = off AS $$
    WITH page AS MATERIALIZED (
        SELECT goods FROM orderq.goods WHERE id > after_id ORDER BY id LIMIT size
    ), capacity AS MATERIALIZED (
        SELECT room FROM orderq.group_room(ARRAY(SELECT DISTINCT unnest((goods).groups) FROM page))
    )
    SELECT json_agg(json_build_array(orderq.describe_goods(goods), json_build_object('available', available))
                    ORDER BY (goods).id)
    FROM page, capacity, orderq.least_left((goods).stock, (goods).groups, room)
$$;
