-- $1: order id; $2: the payment's reference, or null; $3: its amount, or null
SELECT json_build_object('id', id, 'status', orderq.pay(id, $2::text, $3::numeric))
FROM orderq.orders WHERE id = $1::bigint
