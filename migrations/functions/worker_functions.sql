-- All that a worker calls. Each runs as its owner, so the worker's role needs no right on any table.
CREATE FUNCTION orderq.worker_functions() RETURNS SETOF regprocedure
LANGUAGE sql STABLE AS $$
    SELECT oid FROM pg_proc
    WHERE pronamespace = 'orderq'::regnamespace
      AND proname IN ('health', 'goods_on_sale',
                      'expect', 'schema_version', 'database_id', 'worker_functions', 'read_supplies', 'read_decisions',
                      'read_holdings', 'settle', 'try_settle', 'peek_entries',
                      'has_ordered_within', 'last_write_before', 'checks_only_purchase',
                      'list_changes', 'read_winners', 'note_stoppages', 'expire', 'read_open_entries', 'find_list_work',
                      'next_entries', 'next_untold', 'follow_entries')
$$;
