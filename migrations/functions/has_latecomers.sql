-- Whether the goods has entries that are in no draw of its own, since it has none or that is finished.
CREATE FUNCTION orderq.has_latecomers(goods orderq.goods) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT goods.entered > 0 AND NOT EXISTS (SELECT FROM orderq.draw_secrets WHERE draw_at = goods.draw_at AND NOT is_finished)
$$;
