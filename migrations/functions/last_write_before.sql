-- How many milliseconds before that moment anybody last made or changed an order; or null, if the feed has no event.
CREATE FUNCTION orderq.last_write_before(ms_ago bigint) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    moment timestamptz := now() - ms_ago * interval '1 ms';
BEGIN
    RETURN orderq.unix_ms(moment) - orderq.unix_ms(greatest(
        (SELECT created_at FROM orderq.events WHERE last_id IS NULL AND created_at < moment ORDER BY serial DESC LIMIT 1),
        (SELECT created_at FROM orderq.events WHERE last_id > 0 AND created_at < moment ORDER BY last_id DESC LIMIT 1)));
END $$;
