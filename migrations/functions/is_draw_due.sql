-- Whether the draw waits for nothing but a backlog. Its entries do not overtake an earlier draw for a capacity that
-- may be too small for both.
CREATE FUNCTION orderq.is_draw_due(draw orderq.draw_secrets) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT NOT draw.is_made AND draw.draw_at <= now()
           AND EXISTS (SELECT FROM orderq.goods WHERE draw_at = draw.draw_at)
           AND NOT EXISTS (
               SELECT FROM orderq.draw_secrets AS earlier
               WHERE NOT is_finished AND draw_at < draw.draw_at
                 AND orderq.shares_capacity(earlier, ARRAY(
                     SELECT id FROM (SELECT DISTINCT unnest(groups) FROM orderq.goods
                                     WHERE draw_at = draw.draw_at AND entered > 0) AS its (id),
                                    orderq.kept_units(id, draw.draw_at)
                     WHERE room < for_draws)))
$$;
