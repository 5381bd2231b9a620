-- $1: user id. It reads the whole log, since an index by buyer would slow every sale. `exact_orders` is JSON as text,
-- so that no parser on the way rounds the numbers in meta.
WITH their_orders AS (
    SELECT id, orderq.describe_order(orders)::json AS document FROM orderq.orders WHERE user_id = $1::text
)
SELECT json_build_object(
    'user_id', $1::text,
    'orders', (SELECT coalesce(json_agg(document::jsonb - 'meta' ORDER BY id), '[]') FROM their_orders),
    'exact_orders', (SELECT concat('[', string_agg(document::text, ',' ORDER BY id), ']') FROM their_orders),
    'entries', (
        SELECT coalesce(json_agg(json_build_object(
            'intent_id', intent_id, 'status', CASE WHEN is_standby THEN 'standby' ELSE 'entered' END,
            'items', json_build_array(json_build_object('goods_id', goods_id, 'quantity', quantity)),
            'queued_at', orderq.instant_text(queued_at)) ORDER BY id), '[]')
        FROM orderq.entries WHERE user_id = $1::text),
    'decisions', (
        SELECT coalesce(json_agg(json_build_object(
            'created_at', orderq.instant_text(created_at), 'intent_id', intent_id, 'status', status,
            'items', CASE WHEN goods_id IS NOT NULL
                          THEN jsonb_build_array(jsonb_build_object('goods_id', goods_id, 'quantity', quantity))
                          ELSE coalesce(details -> 'items', (
                              SELECT jsonb_agg(jsonb_build_object('goods_id', goods_id, 'quantity', quantity)
                                               ORDER BY goods_id)
                              FROM orderq.basket_items WHERE order_id = log.order_id)) END,
            'order_id', order_id, 'reference', reference, 'queued_at', orderq.instant_text(queued_at),
            'details', nullif(details - 'items', '{}'))
            ORDER BY created_at, intent_id, step > 0, abs(step)), '[]')
        FROM orderq.order_log AS log WHERE user_id = $1::text))
