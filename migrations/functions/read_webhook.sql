-- No row unless there is a webhook. `lag_seconds` is the age of the next event that it has to deliver, or 0.
CREATE FUNCTION orderq.read_webhook() RETURNS TABLE (lag_seconds bigint, is_stuck boolean, error text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    SELECT greatest(floor(extract(epoch FROM now() - next.created_at)), 0)::bigint,
           next.created_at IS NOT NULL AND greatest(next.created_at, progressed_at) < now() - interval '10 s',
           CASE WHEN leased_until < now() THEN 'no "orderq-admin serve" is sending it' ELSE error END
    FROM orderq.webhook, LATERAL (SELECT coalesce(
        (SELECT created_at FROM orderq.events WHERE last_id > delivered_id ORDER BY last_id LIMIT 1),
        (SELECT created_at FROM orderq.events WHERE last_id IS NULL AND serial = (SELECT orderq.first_unnumbered())))
    ) AS next (created_at)
$$;
