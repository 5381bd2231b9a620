-- Makes the queue's draw at `draw_at_ms`, if one is given, and once all that is lined up has been decided, lines up the
-- entries that came late or whose draw was called off. `cutoff` is the place in the queue from which an intent is late.
CREATE FUNCTION orderq.advance_draws(of_queue text, draw_at_ms bigint, cutoff bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    draw orderq.draw_secrets;
    changed timestamptz[];
    goods_ids text[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtext('orderq.advance_draws')) THEN
        RETURN;
    END IF;
    IF NOT EXISTS (SELECT FROM orderq.draw_pages WHERE queue = of_queue) THEN
        PERFORM orderq.line_up(of_queue, array_agg(id), NULL, NULL) FROM orderq.goods
        WHERE (entered > 0 OR standing_by > 0) AND orderq.has_drawn_entries(goods) HAVING count(*) > 0;

        -- A flood of latecomers would keep a draw open for ever, so with few left, the next ones wait for them instead.
        WITH finished AS (
            UPDATE orderq.draw_secrets SET is_finished = true
            WHERE is_made AND NOT is_finished AND queue = of_queue
              AND (SELECT count(*) FROM orderq.draw_pages WHERE queue = of_queue) <= 1
            RETURNING draw_at)
        SELECT array_agg(draw_at) INTO changed FROM finished;
    END IF;

    FOR draw IN SELECT * FROM orderq.draw_secrets
                WHERE NOT is_made AND queue = of_queue AND orderq.unix_ms(draw_at) = draw_at_ms LOOP
        goods_ids := ARRAY(SELECT id FROM orderq.goods WHERE draw_at = draw.draw_at);
        PERFORM orderq.line_up(of_queue, goods_ids, draw, cutoff);
        PERFORM orderq.lock_goods(goods_ids);
        IF EXISTS (SELECT FROM orderq.goods WHERE id = ANY (goods_ids) AND draw_at IS DISTINCT FROM draw.draw_at) THEN
            RAISE SQLSTATE 'OQ001' USING MESSAGE = 'a draw was moved as it was being made';
        END IF;
        UPDATE orderq.draw_secrets SET is_made = true WHERE draw_at = draw.draw_at AND cardinality(goods_ids) > 0;
        changed := changed || draw.draw_at;
    END LOOP;

    IF changed IS NOT NULL THEN
        goods_ids := ARRAY(SELECT id FROM orderq.goods WHERE draw_at = ANY (changed));
        PERFORM orderq.commit_durably(), orderq.lock_goods(goods_ids);
        UPDATE orderq.goods SET revision = DEFAULT WHERE id = ANY (goods_ids); -- so that the gate hears
    END IF;
END $$;
