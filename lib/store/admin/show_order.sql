-- $1: order id. meta goes as text, so that no JSON parser on the way rounds its numbers.
SELECT json_build_object(
    'id', id, 'status', status, 'intent_id', intent_id, 'user_id', user_id, 'goods_id', goods_id,
    'quantity', quantity, 'price', price::text, 'created_at', orderq.instant_text(created_at),
    'expires_at', orderq.instant_text(expires_at), 'paid_at', orderq.instant_text(paid_at),
    'payment_ref', payment_ref, 'meta', meta::text)
FROM orderq.orders WHERE id = $1::bigint
