-- $1: the time to prune before; $2: the page of the log to start at; $3: whether it is a dry run
SELECT row_to_json(step) FROM orderq.prune_refusals($1::timestamptz, $2::bigint, $3::boolean) AS step
