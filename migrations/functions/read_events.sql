-- A page of the feed, which may be shown once this has committed. `event` is a JSON object that lacks only the order.
-- A cursor that pruning has passed gets one row, with the highest pruned id and no event.
CREATE FUNCTION orderq.read_events(after bigint, at_most integer) RETURNS TABLE (id bigint, event text, document text)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_sort = off SET jit = off
AS $$
DECLARE
    bytes_left integer := 256 * 1024;
BEGIN
    PERFORM orderq.number_events(after, at_most);

    -- One statement, so that nothing is pruned between the check and the reading.
    FOR id, event, document IN
        WITH feed AS (SELECT highest_pruned_id, greatest(after, highest_pruned_id) AS start FROM orderq.feed)
        SELECT highest_pruned_id, NULL, NULL FROM feed WHERE after BETWEEN 1 AND highest_pruned_id - 1
        UNION ALL
        SELECT event_id, concat('{"id":', event_id, middle, event_id + to_order_id, ending),
               coalesce((SELECT orderq.describe_order(orders) FROM orderq.orders
                         WHERE orders.id = event_id + to_order_id), 'null')
        FROM (SELECT generate_series(greatest(last_id - order_count, (SELECT start FROM feed)) + 1, last_id)
                         AS event_id,
                     to_order_id, middle, ending
              FROM (SELECT last_id, order_count, first_order_id + order_count - 1 - last_id AS to_order_id,
                           concat(',"type":"', type, '","created_at":', orderq.json_instant(created_at), ',"order_id":')
                               AS middle,
                           concat(',"reference":', orderq.json_text(reference),
                                  coalesce(',' || substr(details::text, 2), '}')) AS ending
                    FROM orderq.events WHERE last_id > (SELECT start FROM feed) ORDER BY last_id OFFSET 0) AS runs
              LIMIT at_most) AS expanded
    LOOP
        RETURN NEXT;
        bytes_left := bytes_left - octet_length(event) - octet_length(document) - length(',"order":,');
        EXIT WHEN event IS NULL OR bytes_left <= 0;
    END LOOP;
    IF FOUND THEN
        PERFORM orderq.await_standby();
    END IF;
END $$;
