-- Has a queue told what becomes of entries whose open decision it has just read back, if they are another queue's.
CREATE FUNCTION orderq.follow_entries(of_queue text, intent_ids text[], user_ids text[], goods_ids text[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off SET lock_timeout = '200ms' AS $$
BEGIN
    SELECT array_agg(intent), array_agg(buyer), array_agg(goods) INTO intent_ids, user_ids, goods_ids
    FROM unnest(intent_ids, user_ids, goods_ids) AS wanted (intent, buyer, goods)
    WHERE NOT EXISTS (SELECT FROM orderq.entries
                      WHERE (goods_id, user_id, intent_id) = (goods, buyer, intent) AND of_queue = ANY (queue || followers)
                      OFFSET 0);
    IF intent_ids IS NULL THEN
        RETURN;
    END IF;
    PERFORM orderq.commit_durably(), orderq.lock_goods(ARRAY(SELECT DISTINCT unnest(goods_ids)));
    UPDATE orderq.entries SET followers = followers || of_queue
    FROM unnest(intent_ids, user_ids, goods_ids) AS wanted (intent, buyer, goods)
    WHERE (goods_id, user_id, intent_id) = (goods, buyer, intent) AND of_queue <> ALL (queue || followers);
    INSERT INTO orderq.untold (queue, intent_ids) VALUES (of_queue, intent_ids); -- in case they have moved on since
END $$;
