-- $1: the id to start after; $2: how many
SELECT orderq.page_groups($1::text, $2::integer)
