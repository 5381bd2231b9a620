-- The worker's functions that this role may not call, and whether the server syncs at all.
SELECT string_agg(proname, ', '), current_setting('fsync')::boolean
FROM pg_proc
WHERE pronamespace = 'orderq'::regnamespace AND NOT has_function_privilege(oid, 'EXECUTE')
  AND proname IN ('read_goods', 'read_decisions', 'read_holdings', 'read_gate', 'settle', 'expire')
