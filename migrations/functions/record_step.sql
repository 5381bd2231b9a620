-- Adds a step in the life of these orders, which the caller has locked, to the log and to the feed.
CREATE FUNCTION orderq.record_step(order_ids bigint[], what text, its_reference text DEFAULT NULL,
                                   its_details jsonb DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, order_id, status, reference, details,
                                  closes_order, step)
    SELECT intent_id, user_id, goods_id,
           CASE WHEN goods_id IS NOT NULL THEN coalesce((its_details #>> '{items,0,quantity}')::integer, quantity) END,
           id, what, its_reference, its_details, what IN ('paid', 'cancelled', 'expired'),
           (SELECT greatest(max(step), 0) + 1 FROM orderq.order_log AS log WHERE log.intent_id = orders.intent_id)
    FROM orderq.orders WHERE id = ANY (order_ids);

    INSERT INTO orderq.events (first_order_id, order_count, type, reference, details)
    SELECT min(id), count(*), what, its_reference, its_details
    FROM (SELECT id, id - row_number() OVER (ORDER BY id) AS run FROM unnest(order_ids) AS id) AS consecutive
    GROUP BY run ORDER BY run;
END $$;
