-- Whether a row was revised between two snapshots; without an earlier one, all is news. The second test passes over
-- transaction ids that a dump brought from another server.
CREATE FUNCTION orderq.is_news(revised_in xid8, earlier pg_snapshot, later pg_snapshot) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT earlier IS NULL OR NOT pg_visible_in_snapshot(revised_in, earlier) AND pg_visible_in_snapshot(revised_in, later)
$$;
