-- Whether the goods has entries that no longer wait for a draw: it is made, or called off.
CREATE FUNCTION orderq.has_drawn_entries(goods orderq.goods) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT goods.entered > 0 AND NOT EXISTS (SELECT FROM orderq.draws_ahead(goods) WHERE NOT is_made)
$$;
