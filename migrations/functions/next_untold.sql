-- Notes that the rows `told` are in that history of Redis's, and hands out the next ones, for two seconds: those that
-- are due, or else those that were told in another history, latest first, as Redis most likely lacks them.
-- It passes over those from before `told_until_us`, which Redis has kept.
CREATE FUNCTION orderq.next_untold(of_queue text, history bigint, told_until_us bigint, told bigint[],
                                   OUT ids bigint[], OUT intent_ids text[])
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    next orderq.untold;
    survivors bigint[];
    -- A Redis that cannot say has lost everything, and so has no open decision to replace.
    told_until timestamptz := coalesce(to_timestamp(nullif(told_until_us, 0) / 1e6), now());
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true); -- telling twice is harmless
    PERFORM pg_advisory_xact_lock(hashtext('orderq.untold'), hashtext(of_queue));
    UPDATE orderq.untold SET told_in = history, due_at = now() WHERE id = ANY (told);

    ids := '{}';
    intent_ids := '{}';
    FOR next IN (SELECT * FROM orderq.untold WHERE queue = of_queue AND due_at <= now() AND told_in IS NULL
                 ORDER BY due_at LIMIT 1000)
                UNION ALL
                (SELECT * FROM orderq.untold WHERE queue = of_queue AND (told_in < history OR told_in > history)
                 ORDER BY id + 0 DESC LIMIT 1000) LOOP -- "+ 0" keeps it on the index by history
        -- The margin is for what a worker told a deposed primary.
        IF next.told_in IS NOT NULL AND next.due_at < told_until - interval '10 min' THEN
            survivors := survivors || next.id;
        ELSE
            ids := ids || next.id;
            intent_ids := intent_ids || next.intent_ids;
        END IF;
        EXIT WHEN cardinality(intent_ids) >= 1000;
    END LOOP;
    UPDATE orderq.untold SET told_in = history WHERE id = ANY (survivors);
    UPDATE orderq.untold SET told_in = NULL, due_at = now() + interval '2 s' WHERE id = ANY (ids);
END $$;
