-- Makes entries of intents from the queue. The caller holds the goods' locks.
CREATE FUNCTION orderq.open_entries(of_queue text, first_id bigint, list orderq.entry_list) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    draw_times timestamptz[];
BEGIN
    INSERT INTO orderq.entries (id, queue, intent_id, user_id, goods_id, quantity, is_standby, place, queued_at, payload)
    SELECT generate_series(first_id, first_id + cardinality(list.intent_ids) - 1), of_queue, unnest(list.intent_ids),
           unnest(list.user_ids), unnest(list.goods_ids), unnest(list.quantities), unnest(list.positions) IS NOT NULL,
           unnest(list.places), unnest(list.queued_at), unnest(list.payloads);

    WITH counted AS (
        UPDATE orderq.goods SET entered = entered + new.count, last_entered_at = greatest(last_entered_at, new.latest)
        FROM (SELECT goods_id, count(*), max(stamp) AS latest
              FROM unnest(list.goods_ids, list.positions, list.queued_at) AS entry (goods_id, position, stamp)
              WHERE position IS NULL GROUP BY 1) AS new
        WHERE id = new.goods_id RETURNING draw_at)
    SELECT array_agg(draw_at) INTO draw_times FROM counted;

    UPDATE orderq.draw_secrets SET queue = of_queue WHERE draw_at = ANY (draw_times) AND queue IS NULL;
    IF EXISTS (SELECT FROM orderq.draw_secrets WHERE draw_at = ANY (draw_times) AND queue <> of_queue AND NOT is_finished) THEN
        RAISE SQLSTATE 'OQ001' USING MESSAGE = 'another queue has entered the draw first; the worker will read it again';
    END IF;
END $$;
