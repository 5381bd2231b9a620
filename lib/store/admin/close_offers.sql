-- $1: goods; $2: their revisions
SELECT to_json(orderq.close_offers($1::text[], $2::bigint[]))
