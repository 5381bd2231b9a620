-- One step of expiry, unless a queue is paused. `as_of` is a time by which the caller had reported every stoppage that
-- it knew of, so that a call which waits out an outage in a socket's buffer expires nobody for it. It passes over
-- orders that are being paid, and those of goods that someone keeps locked.
CREATE FUNCTION orderq.expire(at_most integer, as_of timestamptz DEFAULT now(),
                              OUT expired integer, OUT has_more boolean, OUT refusal text)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET lock_timeout = '200ms'
AS $$
DECLARE
    stopped tstzmultirange;
    swept bigint[];
    overdue bigint[];
    locked_goods text[] := '{}';
BEGIN
    expired := 0;
    IF NOT pg_try_advisory_xact_lock(hashtext('orderq.expire')) THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM orderq.stoppages WHERE length_ms IS NULL) THEN
        RETURN;
    END IF;
    stopped := (SELECT range_agg(tstzrange(began_at, began_at + length_ms * interval '1 ms')) FROM orderq.stoppages);
    DELETE FROM orderq.refused_expiries WHERE retry_at <= now();

    swept := orderq.sweep_deadlines(at_most);
    IF cardinality(swept) > 0 THEN
        refusal := (orderq.review_holds_apart(swept, stopped, '-infinity')).refusal;
        has_more := true;
        RETURN;
    END IF;

    FOR attempt IN 1 .. 2 LOOP
        BEGIN
            overdue := ARRAY(
                SELECT id FROM orderq.orders
                WHERE status = 'pending' AND expires_at <= as_of
                  AND id NOT IN (SELECT order_id FROM orderq.refused_expiries)
                  AND (locked_goods = '{}' OR NOT locked_goods && ARRAY(SELECT goods_id COLLATE "default"
                                                                        FROM orderq.order_items WHERE order_id = id))
                ORDER BY expires_at LIMIT at_most FOR NO KEY UPDATE SKIP LOCKED);
            SELECT * INTO expired, refusal FROM orderq.review_holds_apart(overdue, stopped, as_of);
            has_more := cardinality(overdue) = at_most AND expired > 0;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            locked_goods := orderq.find_locked_goods(ARRAY(
                SELECT DISTINCT goods_id FROM orderq.order_items
                WHERE order_id = ANY (ARRAY(SELECT id FROM orderq.orders WHERE status = 'pending' AND expires_at <= as_of))));
        END;
    END LOOP;
END $$;
