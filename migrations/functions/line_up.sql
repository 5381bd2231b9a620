-- Puts the goods' entries in the order in which they will be decided: as they came; or for a draw, only those that
-- were in time, by the hash of its seed and their buyer.
CREATE FUNCTION orderq.line_up(of_queue text, goods_ids text[], draw orderq.draw_secrets, cutoff bigint) RETURNS void
LANGUAGE plpgsql SET work_mem = '256MB' SET plan_cache_mode = force_custom_plan SET enable_seqscan = on AS $$
DECLARE
    page_size constant integer := 3000;
    ids bigint[] := ARRAY(
        SELECT id FROM orderq.entries
        WHERE goods_id = ANY (goods_ids) AND NOT is_standby
          AND (draw.seed IS NULL OR (place < cutoff OR queue <> of_queue) AND (queued_at < draw.draw_at OR queued_at IS NULL))
        ORDER BY sha256(convert_to(draw.seed || user_id, 'UTF8')), place);
    first_number bigint := (SELECT coalesce(max(number), 0) + 1 FROM orderq.draw_pages);
BEGIN
    INSERT INTO orderq.draw_pages
    SELECT first_number + start / page_size, draw.draw_at, ids[start + 1:start + page_size]
    FROM generate_series(0, cardinality(ids) - 1, page_size) AS start;
END $$;
