-- Gives each of these pending orders, which the caller has locked, the time that it has lost and not yet been given.
-- Expires those that are overdue even so, and returns how many.
CREATE FUNCTION orderq.review_holds(order_ids bigint[], stopped tstzmultirange, as_of timestamptz) RETURNS integer
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = on AS $$
DECLARE
    overdue bigint[];
BEGIN
    UPDATE orderq.orders
    SET (expires_at, time_credited) = (SELECT expires_at + (lost - coalesce(time_credited, '0')), lost
                                       FROM orderq.time_lost(stopped, created_at) AS lost)
    WHERE id = ANY (order_ids) AND created_at < upper(stopped)
      AND orderq.time_lost(stopped, created_at) > coalesce(time_credited, '0');

    overdue := ARRAY(SELECT id FROM orderq.orders WHERE id = ANY (order_ids) AND expires_at <= as_of);
    IF cardinality(overdue) > 0 THEN
        PERFORM orderq.close_orders(overdue, 'expired');
    END IF;
    RETURN cardinality(overdue);
END $$;
