-- Revisions and transaction ids can be compared only within one epoch: a failover or a restore may turn them back.
CREATE FUNCTION orderq.server_epoch() RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT orderq.unix_ms(pg_postmaster_start_time())
$$;
