-- Whether the draw waits for nothing but a backlog. Entries do not overtake an earlier draw for the same capacity.
CREATE FUNCTION orderq.is_draw_due(draw orderq.draw_secrets) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT NOT draw.is_made AND draw.draw_at <= now()
           AND EXISTS (SELECT FROM orderq.goods WHERE draw_at = draw.draw_at)
           AND NOT EXISTS (SELECT FROM orderq.goods, orderq.draws_ahead(goods) AS ahead
                           WHERE goods.draw_at = draw.draw_at AND entered > 0 AND ahead.draw_at < draw.draw_at)
$$;
