-- The worker's functions that this role may not call, whether the server syncs at all, and its default isolation.
SELECT string_agg(name::oid::regproc::text, ', '), current_setting('fsync')::boolean,
       current_setting('default_transaction_isolation')
FROM orderq.worker_functions() AS name WHERE NOT has_function_privilege(name, 'EXECUTE')
