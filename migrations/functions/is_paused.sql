CREATE FUNCTION orderq.is_paused(of_queue text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM orderq.stoppages WHERE queue = of_queue AND length_ms IS NULL)
$$;
