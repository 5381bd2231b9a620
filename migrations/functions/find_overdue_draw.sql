-- For orderq.health: the oldest draw that entries wait in or behind, and that is still not made 10 s after its time or
-- its queue's pause. `queue` is the one that it awaits.
CREATE FUNCTION orderq.find_overdue_draw() RETURNS json
LANGUAGE sql STABLE AS $$
    SELECT json_build_object('draw_at', orderq.instant_text(draw_at), 'entered', waiting.entered,
                             'queue', coalesce((orderq.awaited_queues(draw))[1],
                                               (SELECT queue FROM orderq.entries WHERE goods_id = waiting.goods_id LIMIT 1)),
                             'late_s', floor(extract(epoch FROM now() - draw_at)))
    FROM (SELECT ahead.draw_at, sum(entered) AS entered, min(id) AS goods_id
          FROM orderq.goods, orderq.draws_ahead(goods) AS ahead WHERE entered > 0 GROUP BY 1) AS waiting
    JOIN orderq.draw_secrets AS draw USING (draw_at)
    WHERE orderq.is_draw_due(draw) AND NOT orderq.is_paused(queue)
      AND now() - interval '10 s' > greatest(draw_at, (SELECT max(began_at + length_ms * interval '1 ms')
                                                       FROM orderq.stoppages WHERE queue = ANY (orderq.awaited_queues(draw))))
    ORDER BY draw_at LIMIT 1
$$;
