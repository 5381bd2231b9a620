-- Holds a pending order that has a deadline for at least `within` from now. Returns the order's status afterwards.
CREATE OR REPLACE FUNCTION orderq.extend(order_id bigint, within interval) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET timezone = 'UTC'
AS $$
DECLARE
    locked orderq.orders;
    deadline timestamptz;
BEGIN
    IF (extend.within > '0' AND extend.within <= '10 years') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'within must be more than nothing, and at most 10 years';
    END IF;
    locked := orderq.lock_order(order_id);
    deadline := clock_timestamp() + extend.within;
    IF locked.status = 'pending' AND locked.expires_at < deadline THEN
        UPDATE orderq.orders
        SET expires_at = deadline, -- in seconds, since a day's length depends on the reader's time zone
            time_extended = coalesce(time_extended, '0')
                            + make_interval(secs => extract(epoch FROM deadline - expires_at))
        WHERE id = order_id;
        PERFORM orderq.record_step(ARRAY[order_id], 'extended', NULL,
                                   jsonb_build_object('expires_at', orderq.instant_text(deadline)));
    END IF;
    RETURN locked.status;
END $$;
