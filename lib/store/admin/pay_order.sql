-- $1: order id; $2: the payment's reference, or null
SELECT json_build_object('id', id, 'status', orderq.pay(id, $2::text)) FROM orderq.orders WHERE id = $1::bigint
