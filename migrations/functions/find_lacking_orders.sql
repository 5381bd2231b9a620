-- Takes a row for each item of orders that buyers were told of. Returns the numbers of those orders that are not here,
-- and that pruning does not account for: it takes an order only with all its goods.
CREATE FUNCTION orderq.find_lacking_orders(numbers integer[], order_ids bigint[], intent_ids text[], goods_ids text[])
RETURNS integer[]
LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
    SELECT coalesce(array_agg(DISTINCT number), '{}')
    FROM (SELECT * FROM unnest(numbers, order_ids, intent_ids, goods_ids)
                        AS item (number, order_id, intent_id, goods_id)
          ORDER BY order_id OFFSET 0) AS told -- which is how the table and its index lie
    WHERE CASE WHEN EXISTS (SELECT FROM orderq.orders WHERE id = told.order_id AND intent_id = told.intent_id OFFSET 0)
               THEN false
               ELSE NOT EXISTS (SELECT FROM orderq.goods
                                WHERE id = told.goods_id AND last_pruned_order_id >= told.order_id)
          END
$$;
