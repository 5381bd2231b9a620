-- Makes the queue's draw at `draw_at_ms`, if one is given, and once all that is lined up has been decided, lines up the
-- entries that came late or whose draw was called off. `cutoff` is the place in the queue from which an intent is late.
-- If someone keeps the goods locked, it does nothing, and is called again.
CREATE FUNCTION orderq.advance_draws(of_queue text, draw_at_ms bigint, cutoff bigint) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
DECLARE
    draw orderq.draw_secrets;
    changed timestamptz[];
    goods_ids text[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtext('orderq.advance_draws')) THEN
        RETURN;
    END IF;
    IF NOT EXISTS (SELECT FROM orderq.pages_for(of_queue)) THEN
        -- The entries behind a draw are for its queue to line up, and any others for any queue.
        PERFORM orderq.line_up(of_queue, array_agg(id), NULL, NULL) FROM orderq.goods
        WHERE (entered > 0 OR standing_by > 0) AND orderq.has_drawn_entries(goods)
          AND NOT EXISTS (SELECT FROM orderq.draws_ahead(goods) WHERE queue <> of_queue)
        HAVING count(*) > 0;

        -- A flood of latecomers would keep a draw open for ever, so with few left, the next ones wait for them instead.
        WITH finished AS (
            UPDATE orderq.draw_secrets SET is_finished = true
            WHERE is_made AND NOT is_finished AND queue = of_queue
              AND (SELECT count(*) FROM orderq.pages_for(of_queue)) <= 1
            RETURNING draw_at)
        SELECT array_agg(draw_at) INTO changed FROM finished;
    END IF;

    FOR draw IN SELECT * FROM orderq.draw_secrets
                WHERE orderq.unix_ms(draw_at) = draw_at_ms AND orderq.is_draw_due(draw_secrets) LOOP
        IF NOT orderq.may_make_draw(draw, of_queue) THEN
            UPDATE orderq.draw_secrets SET passed_by = passed_by || of_queue
            WHERE draw_at = draw.draw_at AND of_queue <> ALL (passed_by);
            CONTINUE;
        END IF;
        goods_ids := ARRAY(SELECT id FROM orderq.goods WHERE draw_at = draw.draw_at);
        CONTINUE WHEN orderq.find_held_goods(goods_ids) <> '{}'; -- rather than sort in vain
        PERFORM orderq.line_up(of_queue, goods_ids, draw, cutoff);
        PERFORM orderq.lock_goods(goods_ids);
        UPDATE orderq.draw_secrets SET is_made = true, queue = of_queue
        WHERE draw_at = draw.draw_at AND queue IS NOT DISTINCT FROM draw.queue AND orderq.is_draw_due(draw_secrets)
          AND NOT EXISTS (SELECT FROM orderq.goods WHERE id = ANY (goods_ids) AND draw_at IS DISTINCT FROM draw.draw_at);
        IF NOT FOUND THEN
            RAISE SQLSTATE 'OQ001' USING MESSAGE = 'a draw changed as it was being made';
        END IF;
        changed := changed || draw.draw_at;
    END LOOP;

    IF changed IS NOT NULL THEN
        goods_ids := ARRAY(SELECT id FROM orderq.goods WHERE draw_at = ANY (changed));
        PERFORM orderq.commit_durably(), orderq.lock_goods(goods_ids);
        UPDATE orderq.goods SET revision = DEFAULT WHERE id = ANY (goods_ids); -- so that the gate hears
    END IF;
EXCEPTION WHEN lock_not_available OR SQLSTATE 'OQ001' THEN
    RETURN;
END $$;
