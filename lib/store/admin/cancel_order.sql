-- $1: order id
SELECT json_build_object('id', id, 'status', orderq.cancel(id)) FROM orderq.orders WHERE id = $1::bigint
