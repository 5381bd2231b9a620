-- Returns once no write of this queue's workers is under way.
CREATE FUNCTION orderq.await_writes(queue text) RETURNS void
LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtext('orderq.settle'), hashtext(queue))
$$;
