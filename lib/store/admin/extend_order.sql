-- $1: order id; $2: milliseconds
SELECT json_build_object('id', id, 'status', orderq.extend(id, $2::bigint * interval '1 ms'))
FROM orderq.orders WHERE id = $1::bigint
