-- Whether the goods' standby list has a turn or has ended.
CREATE FUNCTION orderq.is_list_due(goods orderq.goods) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT orderq.has_standby_turn(goods) OR goods.standing_by > 0 AND now() >= goods.ends_at
$$;
