-- Ends open entries, or moves those with a position from their draw to standby, and has their queues told. The caller
-- holds the goods' locks, and has logged the decisions.
CREATE FUNCTION orderq.close_entries(intent_ids text[], user_ids text[], goods_ids text[], positions integer[],
                                     first_id bigint) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET enable_nestloop = on SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    closed_count bigint;
BEGIN
    WITH closed AS (
        DELETE FROM orderq.entries
        USING unnest(intent_ids, user_ids, goods_ids, positions) WITH ORDINALITY AS decided (id, buyer, goods, position, n)
        WHERE (goods_id, user_id, intent_id) = (decided.goods, decided.buyer, decided.id)
        RETURNING place, queued_at, quantity, is_standby, goods_id, user_id, intent_id, queue, followers, n, position,
                  CASE WHEN position IS NOT NULL THEN payload END AS payload
    ), moved AS (
        INSERT INTO orderq.entries (id, queue, intent_id, user_id, goods_id, quantity, is_standby, place, queued_at, payload,
                                    followers)
        SELECT first_id + n - 1, queue, intent_id, user_id, goods_id, quantity, true, place, queued_at, payload, followers
        FROM closed WHERE position IS NOT NULL
    ), noted AS (
        INSERT INTO orderq.untold (queue, intent_ids)
        SELECT told, array_agg(intent_id) FROM (SELECT unnest(queue || followers) AS told, intent_id FROM closed) AS each
        GROUP BY told
    ), counted AS (
        UPDATE orderq.goods SET entered = entered - gone.from_draw, standing_by = standing_by - gone.from_standby
        FROM (SELECT goods_id, count(*) FILTER (WHERE NOT is_standby), count(*) FILTER (WHERE is_standby)
              FROM closed GROUP BY goods_id) AS gone (goods_id, from_draw, from_standby)
        WHERE id = gone.goods_id
    )
    SELECT count(*) INTO closed_count FROM closed;
    IF closed_count < cardinality(intent_ids) THEN
        RAISE SQLSTATE 'OQ001' USING MESSAGE = 'an entry is no longer open; the worker will read the others again';
    END IF;
END $$;
