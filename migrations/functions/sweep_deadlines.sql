-- After a stoppage, locks and returns the next orders whose deadlines may have to move. One that it misses, being
-- locked, is reviewed when it falls due.
CREATE FUNCTION orderq.sweep_deadlines(at_most integer) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    after timestamptz := (SELECT reached FROM orderq.deadline_sweep);
    until timestamptz;
BEGIN
    IF after IS NULL THEN
        RETURN '{}';
    END IF;
    until := (SELECT expires_at FROM orderq.orders WHERE status = 'pending' AND expires_at > after
              ORDER BY expires_at OFFSET at_most LIMIT 1);
    DELETE FROM orderq.deadline_sweep;
    INSERT INTO orderq.deadline_sweep SELECT until WHERE until IS NOT NULL;
    RETURN ARRAY(SELECT id FROM orderq.orders
                 WHERE status = 'pending' AND expires_at > after AND expires_at <= coalesce(until, 'infinity')
                   AND id NOT IN (SELECT order_id FROM orderq.refused_expiries)
                 FOR NO KEY UPDATE SKIP LOCKED);
END $$;
