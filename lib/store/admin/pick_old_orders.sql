-- $1: the time to prune before; $2: the place after which the feed starts; $3: the order id to start after; $4: goods
SELECT row_to_json(page) FROM orderq.pick_old_orders($1::timestamptz, $4::text[], $2::bigint[], $3::bigint) AS page
