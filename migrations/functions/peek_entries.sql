-- A page of the open entries, for a worker that looks for a buyer whom PostgreSQL does not reject. Their order says
-- nothing of a draw's.
CREATE FUNCTION orderq.peek_entries(after_id bigint) RETURNS TABLE (id bigint, payload text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
    SELECT id, payload FROM orderq.entries WHERE id > after_id ORDER BY id LIMIT 250
$$;
