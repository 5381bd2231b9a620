-- The goods whose standby list is due. One that someone keeps locked is passed over, and with it those that are
-- served as one with it.
CREATE FUNCTION orderq.find_servable_lists() RETURNS text[]
LANGUAGE sql AS $$
    WITH RECURSIVE due AS (
        SELECT id, groups FROM orderq.goods
        WHERE (entered > 0 OR standing_by > 0) AND orderq.is_list_due(goods)
    ), held AS (
        SELECT due.* FROM due JOIN unnest(orderq.find_held_goods(ARRAY(SELECT id FROM due))) AS locked (id) USING (id)
        UNION
        SELECT due.* FROM due JOIN held ON due.groups && held.groups
    )
    SELECT ARRAY(SELECT id FROM due EXCEPT SELECT id FROM held)
$$;
