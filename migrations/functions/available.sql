-- The least that a goods and its groups have left.
CREATE FUNCTION orderq.available(goods orderq.goods) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT available FROM orderq.group_room(goods.groups), orderq.least_left(goods.stock, goods.groups, room)
$$;
