-- Gives ids to committed events that have none, unless `wanted` events already follow `after`. Returns the highest id.
--
-- Readers do this, one at a time, so an id never appears behind a cursor, and no writer waits or is waited for. Ids
-- follow the clock (microseconds since 2026), so that a restored database goes on above every cursor; numbering no more
-- than is about to be read keeps them from running ahead of it.
CREATE FUNCTION orderq.number_events(after bigint, wanted integer) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
AS $$
DECLARE
    base bigint;
BEGIN
    after := greatest(after, (SELECT highest_pruned_id FROM orderq.feed));
    IF (SELECT min(serial) FROM orderq.events WHERE last_id IS NULL) IS NOT NULL AND wanted > (
        SELECT coalesce(sum(least(order_count, last_id - after)), 0)
        FROM (SELECT order_count, last_id FROM orderq.events WHERE last_id > after ORDER BY last_id LIMIT wanted) AS ready)
    THEN
        PERFORM orderq.commit_durably(), pg_advisory_xact_lock(hashtext('orderq.number_events'));
        base := greatest((SELECT max(last_id) FROM orderq.events), (SELECT highest_pruned_id FROM orderq.feed),
                         extract(epoch FROM clock_timestamp() - timestamptz '2026-01-01Z') * 1000000);
        UPDATE orderq.events SET last_id = base + next.total
        FROM (SELECT ctid, order_count, sum(order_count) OVER (ORDER BY serial ROWS UNBOUNDED PRECEDING) AS total
              FROM orderq.events WHERE last_id IS NULL ORDER BY serial LIMIT 2000) AS next
        WHERE events.ctid = next.ctid AND next.total - next.order_count < 20000;
    END IF;
    RETURN (SELECT max(last_id) FROM orderq.events WHERE last_id > (SELECT highest_pruned_id FROM orderq.feed));
END $$;
