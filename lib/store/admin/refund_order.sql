-- $1: order id; $2: the refund's reference; $3: whether to restock; $4: the items, or null
SELECT json_build_object('id', id, 'status', orderq.refund(id, $2::text, $3::boolean, $4::jsonb))
FROM orderq.orders WHERE id = $1::bigint
