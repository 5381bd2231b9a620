-- The lowest serial of an event that has no id, or null. The index could tell, but while any transaction stays open it
-- keeps an entry for every row numbered since. So look only past the latest numbering, and at writers that it could not
-- see. Transaction ids mean nothing in another epoch.
CREATE FUNCTION orderq.first_unnumbered() RETURNS bigint
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
AS $$
DECLARE
    latest orderq.numbering := (SELECT numbering FROM orderq.numbering ORDER BY last_id DESC LIMIT 1);
    under_way xid8[] := ARRAY(SELECT pg_snapshot_xip(latest.seen));
BEGIN
    IF latest.epoch IS DISTINCT FROM orderq.server_epoch() THEN
        RETURN (SELECT min(serial) FROM orderq.events WHERE last_id IS NULL);
    END IF;
    -- "+ 0" keeps these two off the index by serial.
    RETURN least((SELECT min(serial + 0) FROM orderq.events WHERE last_id IS NULL AND written_in = ANY (under_way)),
                 (SELECT min(serial + 0) FROM orderq.events
                  WHERE last_id IS NULL AND written_in >= pg_snapshot_xmax(latest.seen)),
                 (SELECT min(serial) FROM orderq.events WHERE last_id IS NULL AND serial >= latest.next_serial));
END $$;
