-- All that it takes to give their present decisions again. The arrays are the purchase's items, sorted by goods.
CREATE FUNCTION orderq.read_decisions(intent_ids text[], awaits_standby boolean)
RETURNS TABLE (intent_id text, user_id text, status text, is_basket boolean,
               goods_ids text[], quantities integer[], prices text[], refused_goods text, refused_group text,
               standby_position integer, error text,
               order_id bigint, total text, currency text, expires_at timestamptz)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET enable_hashjoin = off SET enable_mergejoin = off SET lock_timeout = '200ms'
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT log.intent_id, log.user_id, log.status, log.goods_id IS NULL,
           coalesce(basket.goods_ids, ARRAY[log.goods_id]), coalesce(basket.quantities, ARRAY[log.quantity]),
           coalesce(basket.prices, ARRAY[orders.price::text]), log.details ->> 'goods_id', log.details ->> 'group',
           (log.details ->> 'position')::integer, log.details ->> 'error',
           log.order_id, CASE WHEN log.goods_id IS NULL THEN orderq.order_total(log.order_id)::text END,
           orders.currency, orders.expires_at - coalesce(orders.time_credited, '0') - coalesce(orders.time_extended, '0')
    FROM (SELECT DISTINCT ON (intent_id) * FROM orderq.order_log -- an entry's later decision has the lower step
          WHERE intent_id = ANY (intent_ids) AND step <= 0 ORDER BY intent_id, step) AS log
    LEFT JOIN orderq.orders ON orders.id = log.order_id
    LEFT JOIN LATERAL (
        SELECT * FROM (
            SELECT array_agg(goods_id ORDER BY goods_id), array_agg(quantity ORDER BY goods_id),
                   array_agg(price::text ORDER BY goods_id)
            FROM (SELECT goods_id, quantity, price FROM orderq.basket_items WHERE order_id = log.order_id
                  UNION ALL
                  SELECT * FROM jsonb_to_recordset(log.details -> 'items')
                      AS refused (goods_id text COLLATE "C", quantity integer, price numeric)) AS items
            OFFSET 0) AS sorted
        WHERE log.goods_id IS NULL -- out here, since even an empty sort is slow to set up
    ) AS basket (goods_ids, quantities, prices) ON true;
    IF FOUND AND awaits_standby THEN
        PERFORM orderq.await_standby();
    END IF;
END $$;
