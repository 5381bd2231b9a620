-- $1: the time to prune before
SELECT NULL FROM orderq.prune_leftovers($1::timestamptz)
