-- The unfinished draws that the goods' entries wait for: its own, and those that are due and share a capacity with it.
-- Redis's clock stamps intents, and may reach a draw's time before this one does.
CREATE FUNCTION orderq.draws_ahead(goods orderq.goods) RETURNS SETOF orderq.draw_secrets
LANGUAGE sql STABLE AS $$
    SELECT * FROM orderq.draw_secrets AS draw
    WHERE NOT is_finished AND draw_at <= greatest(now(), goods.last_entered_at, goods.draw_at)
      AND (draw_at = goods.draw_at
           OR draw_at <= greatest(now(), goods.last_entered_at) AND orderq.shares_capacity(draw, goods.groups))
$$;
