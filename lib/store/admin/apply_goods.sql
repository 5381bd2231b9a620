-- $1: the file's entries; $2: their lines; $3: whether this is a dry run
SELECT kind, line, text FROM orderq.apply_goods($1::jsonb[], $2::integer[], $3::boolean)
