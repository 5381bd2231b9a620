-- What lib/health needs to know of the database. It answers even while tables are locked, leaving out what they hold.
CREATE FUNCTION orderq.health() RETURNS json
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET lock_timeout = '100ms'
AS $$
DECLARE
    most_counted CONSTANT integer := 1000;
    locks jsonb := (SELECT jsonb_agg(holder) FROM (SELECT * FROM orderq.find_lock_holders() LIMIT 3) AS holder);
    paused_queues text;
    overdue json;
    stuck_webhook json;
    overdue_draw json;
    unserved_entries json;
BEGIN
    -- Where an age is hidden, only a second look tells a held lock from a passing one.
    IF locks @> '[{"age_s": null}]' THEN
        PERFORM pg_sleep(1);
        locks := (SELECT jsonb_agg(holder) FROM jsonb_array_elements(locks) AS holder
                  WHERE holder ->> 'transaction' IN (SELECT virtualtransaction FROM pg_locks));
    END IF;

    BEGIN
        paused_queues := (SELECT string_agg(DISTINCT queue, ', ') FROM orderq.stoppages WHERE length_ms IS NULL);
        overdue := (
            SELECT json_build_object('count', count(*), 'has_more', count(*) = most_counted,
                                     'order_id', (array_agg(id ORDER BY expires_at))[1],
                                     'late_s', floor(extract(epoch FROM now() - min(expires_at) FILTER (WHERE isfinite(expires_at)))),
                                     'refusal', left(min(error), 1000))
            FROM (SELECT id, expires_at FROM orderq.orders WHERE status = 'pending' AND expires_at <= now()
                  ORDER BY expires_at LIMIT most_counted) AS due
            LEFT JOIN orderq.refused_expiries ON order_id = id
            WHERE paused_queues IS NULL AND (error IS NOT NULL OR expires_at < now() - interval '10 s'));
        stuck_webhook := (SELECT to_json(webhook) FROM orderq.read_webhook() AS webhook WHERE is_stuck);
        overdue_draw := orderq.find_overdue_draw();
        unserved_entries := orderq.find_unserved_entries();
    EXCEPTION WHEN lock_not_available THEN
        NULL;
    END;
    RETURN json_build_object('database_id', orderq.database_id(), 'locks', locks, 'paused_queues', paused_queues,
                             'overdue', overdue, 'stuck_webhook', stuck_webhook,
                             'overdue_draw', overdue_draw, 'unserved_entries', unserved_entries);
END $$;
