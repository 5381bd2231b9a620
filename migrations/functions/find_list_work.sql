-- What a queue's workers have to do for draws and standby lists. A draw that nobody has entered is due for every queue,
-- since any may hold intents for it. `are_ours` says which to take to advance_draws once the backlog is settled.
CREATE FUNCTION orderq.find_list_work(of_queue text, history bigint,
                                      OUT has_standby_work boolean, OUT has_draw_work boolean, OUT has_untold boolean,
                                      OUT due_draws_ms bigint[], OUT are_ours boolean[], OUT next_draw_in_ms bigint)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM orderq.queues WHERE name = of_queue AND seen_at > now() - interval '1 min') THEN
        PERFORM set_config('synchronous_commit', 'off', true); -- the next call would make up for its loss
        INSERT INTO orderq.queues VALUES (of_queue, now()) ON CONFLICT (name) DO UPDATE SET seen_at = now();
    END IF;

    SELECT bool_or(orderq.is_list_due(goods)), bool_or(orderq.has_drawn_entries(goods))
    INTO has_standby_work, has_draw_work FROM orderq.goods WHERE entered > 0 OR standing_by > 0;

    SELECT has_draw_work OR bool_or(is_made), array_agg(orderq.unix_ms(draw_at)) FILTER (WHERE NOT is_made),
           array_agg(is_ours) FILTER (WHERE NOT is_made)
    INTO has_draw_work, due_draws_ms, are_ours
    FROM (SELECT draw_at, is_made,
                 orderq.is_draw_due(draw) AND (of_queue <> ALL (passed_by) OR orderq.may_make_draw(draw, of_queue)) AS is_ours
          FROM orderq.draw_secrets AS draw
          WHERE draw_at <= now() AND NOT is_finished AND coalesce(queue, of_queue) = of_queue
            AND (is_made OR EXISTS (SELECT FROM orderq.goods WHERE draw_at = draw.draw_at))
          ORDER BY queue IS NULL, draw_at DESC LIMIT 100) AS due;

    SELECT ceil(extract(epoch FROM min(draw_at) - now()) * 1000) INTO next_draw_in_ms
    FROM orderq.draw_secrets WHERE draw_at > now() AND draw_at < now() + interval '2 s';

    has_untold := EXISTS (SELECT FROM orderq.untold WHERE queue = of_queue AND due_at <= now() AND told_in IS NULL)
                  OR EXISTS (SELECT FROM orderq.untold WHERE queue = of_queue AND told_in < history)
                  OR EXISTS (SELECT FROM orderq.untold WHERE queue = of_queue AND told_in > history);
END $$;
