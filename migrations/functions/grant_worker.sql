CREATE OR REPLACE FUNCTION orderq.grant_worker(grantee regrole) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA orderq TO %s', grantee);
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s',
                   (SELECT string_agg(name::text, ', ') FROM orderq.worker_functions() AS name), grantee);
END $$;
