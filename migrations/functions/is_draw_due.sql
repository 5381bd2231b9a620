-- Whether the draw waits for nothing but a backlog.
CREATE FUNCTION orderq.is_draw_due(draw orderq.draw_secrets) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT NOT draw.is_made AND draw.draw_at <= now()
           AND EXISTS (SELECT FROM orderq.goods WHERE draw_at = draw.draw_at)
$$;
