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
    IF orderq.first_unnumbered() IS NOT NULL AND wanted > (
        SELECT coalesce(sum(least(order_count, last_id - after)), 0)
        FROM (SELECT order_count, last_id FROM orderq.events WHERE last_id > after
              ORDER BY last_id LIMIT wanted) AS ready)
    THEN
        PERFORM orderq.commit_durably(), pg_advisory_xact_lock(hashtext('orderq.number_events'));
        base := greatest((SELECT max(last_id) FROM orderq.events), (SELECT highest_pruned_id FROM orderq.feed),
                         extract(epoch FROM clock_timestamp() - timestamptz '2026-01-01Z') * 1000000);

        WITH next AS MATERIALIZED (
            SELECT ctid, serial, sum(order_count) OVER so_far AS total,
                   row_number() OVER so_far <= 2000 AND sum(order_count) OVER so_far - order_count < 20000 AS is_taken
            FROM orderq.events WHERE last_id IS NULL AND serial >= (SELECT orderq.first_unnumbered())
            WINDOW so_far AS (ORDER BY serial ROWS UNBOUNDED PRECEDING) ORDER BY serial LIMIT 2001
        ), numbered AS (
            UPDATE orderq.events SET last_id = base + total FROM next WHERE events.ctid = next.ctid AND is_taken
        ), previous AS (
            DELETE FROM orderq.numbering WHERE last_id = (SELECT max(last_id) FROM orderq.numbering)
              AND EXISTS (TABLE next)
            RETURNING next_serial
        )
        INSERT INTO orderq.numbering (last_id, epoch, seen, next_serial)
        SELECT base + max(total) FILTER (WHERE is_taken), orderq.server_epoch(), pg_current_snapshot(),
               coalesce(min(serial) FILTER (WHERE NOT is_taken), greatest(max(serial) + 1, (TABLE previous)))
        FROM next HAVING count(*) > 0;
    END IF;
    RETURN (SELECT max(last_id) FROM orderq.events WHERE last_id > (SELECT highest_pruned_id FROM orderq.feed));
END $$;
