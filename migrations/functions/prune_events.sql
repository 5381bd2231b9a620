-- Where an event stands in the feed. Those that have no id yet come last, in the order in which they would get one.
CREATE FUNCTION orderq.feed_place(last_id bigint, serial bigint) RETURNS bigint[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN last_id IS NULL THEN ARRAY[9223372036854775807, serial] ELSE ARRAY[last_id, 0] END
$$;

-- Removes the oldest events that follow the place `after`, up to the first that must stay. A dry run goes on from the
-- place `reached`; a real one starts from {0,0} each time, so that it passes over nothing that commits late.
CREATE FUNCTION orderq.prune_events(before timestamptz, after bigint[], is_dry boolean, has_webhook boolean,
                                    OUT events bigint, OUT reached bigint[], OUT has_more boolean,
                                    OUT awaits_webhook boolean)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    step_rows CONSTANT integer := 5000;
    delivered bigint;
    going tid[];
    last_numbered bigint;
    unnumbered bigint;
BEGIN
    IF NOT is_dry THEN
        LOCK orderq.webhook IN SHARE MODE; -- or a new one might begin on what is about to go
        PERFORM orderq.commit_durably(), pg_advisory_xact_lock(hashtext('orderq.number_events'));
    END IF;
    -- A webhook has no row until its first `serve` starts.
    delivered := coalesce((SELECT delivered_id FROM orderq.webhook), CASE WHEN has_webhook THEN 0 END);

    WITH oldest AS (
        SELECT *, orderq.feed_place(last_id, serial) AS place, created_at < before AS is_old,
               delivered IS NULL OR coalesce(last_id <= delivered, false) AS is_sent
        FROM ((SELECT ctid, * FROM orderq.events WHERE last_id > after[1] ORDER BY last_id LIMIT step_rows)
              UNION ALL
              (SELECT ctid, * FROM orderq.events WHERE last_id IS NULL AND serial > after[2]
               ORDER BY serial LIMIT step_rows)) AS either
        ORDER BY last_id, serial LIMIT step_rows
    ), first_kept AS (
        SELECT place, is_old FROM oldest WHERE NOT (is_old AND is_sent) ORDER BY place LIMIT 1
    )
    SELECT array_agg(ctid), coalesce(sum(order_count), 0), max(last_id), sum(order_count) FILTER (WHERE last_id IS NULL),
           count(*) = step_rows, coalesce((SELECT is_old FROM first_kept), false),
           CASE WHEN is_dry THEN coalesce(max(place), after) ELSE after END
    INTO going, events, last_numbered, unnumbered, has_more, awaits_webhook, reached
    FROM oldest WHERE place < ALL (SELECT place FROM first_kept);

    IF NOT is_dry AND events > 0 THEN
        DELETE FROM orderq.events WHERE ctid = ANY (going);
        -- Events that nobody has read use up ids too, so that every reader learns of having missed them.
        UPDATE orderq.feed
        SET highest_pruned_id = greatest(highest_pruned_id, last_numbered, unnumbered + greatest(
            highest_pruned_id, last_numbered, extract(epoch FROM clock_timestamp() - timestamptz '2026-01-01Z') * 1000000));
    END IF;
END $$;
