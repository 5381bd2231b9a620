-- Whether a write that began in the last `within_ms` has made an order.
CREATE FUNCTION orderq.has_ordered_within(within_ms bigint) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
    SELECT created_at > now() - within_ms * interval '1 ms' FROM orderq.orders ORDER BY id DESC LIMIT 1
$$;
