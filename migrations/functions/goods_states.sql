-- Each goods as a buyer would find it now. A draw may be at ends_at, and its entries are decided after that.
CREATE FUNCTION orderq.goods_states()
RETURNS TABLE (id text, name text, sku text, groups text[], stock bigint, sold bigint, revision bigint, available bigint,
               entered integer, standing_by integer, state text)
LANGUAGE sql STABLE AS $$
    WITH capacity AS MATERIALIZED (SELECT room FROM orderq.group_room(ARRAY(SELECT id FROM orderq.groups)))
    SELECT id, name, sku, groups, stock, sold, revision, available, entered, standing_by,
           CASE WHEN NOT on_sale OR starts_at = 'infinity' THEN 'withdrawn'
                WHEN entered > 0 AND (draw_at > now()) IS NOT TRUE THEN 'drawing'
                WHEN ends_at <= now() THEN 'ended'
                WHEN starts_at > now() THEN 'upcoming'
                WHEN draw_at IN (SELECT draw_at FROM orderq.draw_secrets WHERE NOT is_finished) THEN 'taking_entries'
                WHEN available > 0 THEN 'on_sale'
                WHEN standing_by < standby THEN 'taking_standby'
                ELSE 'sold_out' END
    FROM (SELECT goods.*, available FROM capacity, orderq.goods, orderq.least_left(stock, groups, room) OFFSET 0) AS goods
$$;
