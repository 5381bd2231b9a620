-- $1: the file's entries; $2: whether this is a dry run
SELECT orderq.apply_goods($1::jsonb, $2::boolean)
