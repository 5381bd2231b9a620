-- $1 to $4: for each item, a number for its order, the order's id, the intent's, and the goods'
SELECT to_json(orderq.find_lacking_orders($1::integer[], $2::bigint[], $3::text[], $4::text[]))
