-- $1: order ids
SELECT json_build_object('orders', orderq.prune_orders($1::bigint[]))
