-- $1: goods id; $2: units to add
SELECT orderq.restock($1::text, $2::bigint)
