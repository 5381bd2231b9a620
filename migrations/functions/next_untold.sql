-- Notes that the rows `told` are in that history of Redis's, and hands out the next ones, for two seconds: those that
-- are due, or else those that were told in another history, latest first, as Redis most likely lacks them.
CREATE FUNCTION orderq.next_untold(of_queue text, history bigint, told bigint[], OUT ids bigint[], OUT intent_ids text[])
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    next orderq.untold;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true); -- telling twice is harmless
    PERFORM pg_advisory_xact_lock(hashtext('orderq.untold'), hashtext(of_queue));
    UPDATE orderq.untold SET told_in = history, due_at = now() + interval '10 min' WHERE id = ANY (told);
    IF cardinality(told) = 0 THEN -- the start of a round
        DELETE FROM orderq.untold WHERE queue = of_queue AND due_at <= now() AND told_in = history;
    END IF;

    ids := '{}';
    intent_ids := '{}';
    FOR next IN (SELECT * FROM orderq.untold WHERE queue = of_queue AND due_at <= now() AND told_in IS NULL
                 ORDER BY due_at LIMIT 1000)
                UNION ALL
                (SELECT * FROM orderq.untold WHERE queue = of_queue AND (told_in < history OR told_in > history)
                 ORDER BY id + 0 DESC LIMIT 1000) LOOP -- "+ 0" keeps it on the index by history
        ids := ids || next.id;
        intent_ids := intent_ids || next.intent_ids;
        EXIT WHEN cardinality(intent_ids) >= 1000;
    END LOOP;
    UPDATE orderq.untold SET told_in = NULL, due_at = now() + interval '2 s' WHERE id = ANY (ids);
END $$;
