-- After a stoppage, locks and returns the next orders whose deadlines may have to move. One that it misses, being
-- locked, is reviewed when it falls due.
CREATE FUNCTION orderq.sweep_deadlines(at_most integer) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    after orderq.deadline_sweep;
    swept bigint[];
BEGIN
    SELECT * INTO after FROM orderq.deadline_sweep;
    IF NOT FOUND THEN
        RETURN '{}';
    END IF;
    swept := ARRAY(SELECT id FROM orderq.orders
                   WHERE status = 'pending' AND expires_at >= after.reached
                     AND (expires_at, id) > (after.reached, after.order_id)
                     AND id NOT IN (SELECT order_id FROM orderq.refused_expiries)
                   ORDER BY expires_at, id LIMIT at_most FOR NO KEY UPDATE SKIP LOCKED);
    DELETE FROM orderq.deadline_sweep;
    INSERT INTO orderq.deadline_sweep
    SELECT expires_at, id FROM orderq.orders WHERE id = swept[at_most];
    RETURN swept;
END $$;
