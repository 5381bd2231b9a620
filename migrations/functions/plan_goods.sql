-- The edits that a file makes to goods, leaving out those with nothing to do or say. An `offered` that is as it was
-- last applied leaves the stock alone.
CREATE FUNCTION orderq.plan_goods(entries jsonb[], lines integer[]) RETURNS SETOF orderq.goods_edit
LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT line, offered, goods AS before,
               jsonb_populate_record(goods, entry || jsonb_build_object(
                   'sold', coalesce(goods.sold, 0),
                   'stock', coalesce(nullif(offered, goods.applied_offered) - coalesce(goods.sold, 0), goods.stock),
                   'applied_offered', coalesce(offered, goods.applied_offered),
                   'on_sale', coalesce((entry -> 'on_sale')::boolean, goods.on_sale, true),
                   'groups', coalesce(entry -> 'groups', to_jsonb(goods.groups), '[]'))) AS after
        FROM (SELECT entry, line, (entry -> 'offered')::bigint AS offered
              FROM unnest(entries, lines) AS file (entry, line) WHERE entry ? 'id') AS file
        LEFT JOIN orderq.goods ON goods.id = entry ->> 'id'
        OFFSET 0 -- so that `after` is worked out once
    ) AS edit
    WHERE (before).id IS NULL OR before *<> after OR offered <> (after).stock + (after).sold
$$;
