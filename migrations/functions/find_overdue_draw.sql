-- For orderq.health: the oldest draw that has entries, and is still not made 10 s after its time or its queue's pause.
CREATE FUNCTION orderq.find_overdue_draw() RETURNS json
LANGUAGE sql STABLE AS $$
    SELECT json_build_object('draw_at', orderq.instant_text(draw_at), 'queue', queue, 'entered', sum(entered),
                             'late_s', floor(extract(epoch FROM now() - draw_at)))
    FROM orderq.draw_secrets AS draw JOIN orderq.goods USING (draw_at)
    WHERE entered > 0 AND orderq.is_draw_due(draw) AND NOT orderq.is_paused(queue)
      AND now() - interval '10 s' > greatest(draw_at, (SELECT max(began_at + length_ms * interval '1 ms')
                                                       FROM orderq.stoppages WHERE queue = draw.queue))
    GROUP BY draw_at, queue ORDER BY draw_at LIMIT 1
$$;
