-- Notes that the rows `told` were Redis's telling number `tellings`, and hands out the next ones, for two seconds.
CREATE FUNCTION orderq.next_untold(of_queue text, tellings bigint, told bigint[], OUT ids bigint[], OUT intent_ids text[])
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    next orderq.untold;
    is_number_taken boolean;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true); -- telling twice is harmless
    PERFORM pg_advisory_xact_lock(hashtext('orderq.untold'), hashtext(of_queue));
    -- Redis has lost any telling whose number it has yet to reach, or has given twice. Either of two may be the lost one.
    is_number_taken := EXISTS (SELECT FROM orderq.untold WHERE queue = of_queue AND told_in = tellings);
    UPDATE orderq.untold SET told_in = NULL, due_at = now()
    WHERE queue = of_queue AND told_in > tellings - least(cardinality(told), 1);
    IF is_number_taken THEN
        UPDATE orderq.untold SET told_in = NULL, due_at = now() WHERE id = ANY (told);
    ELSE
        UPDATE orderq.untold SET told_in = tellings, due_at = now() + interval '10 min' WHERE id = ANY (told);
    END IF;
    IF cardinality(told) = 0 THEN -- the start of a round
        DELETE FROM orderq.untold WHERE queue = of_queue AND due_at <= now() AND told_in IS NOT NULL;
    END IF;

    ids := '{}';
    intent_ids := '{}';
    FOR next IN SELECT * FROM orderq.untold WHERE queue = of_queue AND due_at <= now() AND told_in IS NULL
                ORDER BY due_at LIMIT 1000 LOOP
        ids := ids || next.id;
        intent_ids := intent_ids || next.intent_ids;
        EXIT WHEN cardinality(intent_ids) >= 1000;
    END LOOP;
    UPDATE orderq.untold SET due_at = now() + interval '2 s' WHERE id = ANY (ids);
END $$;
