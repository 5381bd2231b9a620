-- The payloads of the next entries to decide, up to about a megabyte. A standby entry has the units that it was picked
-- by. Only the one worker of a queue that `serves_draws` gets drawn entries, lest all do the same work.
CREATE FUNCTION orderq.next_entries(of_queue text, serves_draws boolean, draw_at_ms bigint, cutoff bigint)
RETURNS TABLE (source text, payload text, available bigint)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    picked record;
    units jsonb := (SELECT jsonb_object_agg(id, orderq.available(goods)) FROM orderq.goods
                    WHERE (entered > 0 OR standing_by > 0) AND orderq.has_standby_turn(goods));
BEGIN
    IF orderq.is_paused(of_queue) THEN
        RETURN;
    END IF;
    FOR attempt IN 1 .. 2 LOOP -- the first may clear away the last page
        IF serves_draws THEN
            PERFORM orderq.advance_draws(of_queue, draw_at_ms, cutoff);
        END IF;
        picked := orderq.pick_entries(CASE WHEN serves_draws THEN of_queue END);
        EXIT WHEN cardinality(picked.ids) > 0;
    END LOOP;

    RETURN QUERY
    SELECT picked.source, page.payload, CASE picked.source WHEN 'standby' THEN coalesce((units -> goods_id)::bigint, 0) END
    FROM (SELECT entry.*, n, sum(octet_length(entry.payload)) OVER (ORDER BY n) AS bytes
          FROM unnest(picked.ids) WITH ORDINALITY AS wanted (id, n),
               LATERAL (SELECT entries.payload, goods_id FROM orderq.entries WHERE id = wanted.id OFFSET 0) AS entry) AS page
    WHERE bytes <= 1024 * 1024 ORDER BY n;
END $$;
