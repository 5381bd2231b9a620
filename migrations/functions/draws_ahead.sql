-- The unfinished draws that the goods' entries wait for: its own, and those that are due and compete with it for a
-- capacity. Redis's clock stamps intents, and may reach a draw's time before this one does.
CREATE FUNCTION orderq.draws_ahead(goods orderq.goods) RETURNS SETOF orderq.draw_secrets
LANGUAGE sql STABLE AS $$
    SELECT * FROM orderq.draw_secrets AS draw
    WHERE NOT is_finished AND draw_at <= greatest(now(), goods.last_entered_at, goods.draw_at)
      AND CASE WHEN draw_at = goods.draw_at THEN true
               WHEN draw_at <= greatest(now(), goods.last_entered_at) AND (goods.draw_at > now()) IS NOT TRUE
                    AND EXISTS (SELECT FROM orderq.goods AS drawn WHERE drawn.draw_at = draw.draw_at)
               THEN orderq.shares_capacity(
                   draw, (SELECT orderq.contested_groups(goods.groups, greatest(now(), goods.last_entered_at)))) END
$$;
