-- The body of a DO block that brings the schema up to date in one transaction. It is given `versions` and their
-- `migrations`, and `functions`: all of migrations/functions. What those files CREATE is private, and is dropped first.
-- What they CREATE OR REPLACE may have the shop's objects built on it, and so must keep its signature.
DECLARE
    function_names text[] := ARRAY(SELECT (regexp_matches(functions, '^CREATE [A-Z ]*FUNCTION orderq\.(\w+)', 'gn'))[1]);
    private_names text[] := ARRAY(SELECT (regexp_matches(functions, '^CREATE (?:FUNCTION|TYPE) orderq\.(\w+)', 'gn'))[1]);
    current_version integer;
    grants jsonb;
    statement text;
BEGIN
    PERFORM set_config('synchronous_commit', 'on', true), set_config('check_function_bodies', 'off', true),
            set_config('lock_timeout', '4s', true);
    PERFORM pg_advisory_xact_lock(hashtext('orderq.migrate')); -- another host may be migrating too
    IF current_setting('server_encoding') <> 'UTF8' THEN
        RAISE 'the database''s encoding is %; create one with ENCODING ''UTF8''', current_setting('server_encoding');
    ELSIF current_setting('server_version_num')::integer < 140000 THEN
        RAISE 'orderq needs PostgreSQL 14 or later';
    END IF;

    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'orderq') THEN
        CREATE SCHEMA orderq;
    END IF;
    CREATE TABLE IF NOT EXISTS orderq.migrations (
        version    integer PRIMARY KEY,
        applied_at timestamptz NOT NULL DEFAULT now()
    );
    current_version := (SELECT coalesce(max(version), 0) FROM orderq.migrations);
    IF current_version >= ALL (versions) THEN
        RETURN;
    END IF;

    -- Even if a superuser runs this, what is new must belong to the owner of the rest.
    PERFORM set_config('role', pg_get_userbyid(relowner), true) FROM pg_class WHERE oid = 'orderq.migrations'::regclass;
    LOCK orderq.migrations;
    IF current_version > 0 THEN
        LOCK orderq.orders, orderq.order_log, orderq.goods; -- in the order that a payment takes them
    END IF;
    grants := (SELECT jsonb_agg(jsonb_build_object('name', proname, 'grantee', grantee, 'may_grant', is_grantable))
               FROM pg_proc, aclexplode(proacl)
               WHERE pronamespace = 'orderq'::regnamespace AND proname = ANY (function_names) AND grantee <> proowner);

    FOR i IN 1 .. cardinality(versions) LOOP
        IF versions[i] > current_version THEN
            EXECUTE migrations[i];
            INSERT INTO orderq.migrations (version) VALUES (versions[i]);
        END IF;
    END LOOP;

    EXECUTE concat(
        (SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') || ';' FROM pg_proc
         WHERE pronamespace = 'orderq'::regnamespace AND proname = ANY (private_names)),
        (SELECT 'DROP TYPE ' || string_agg(oid::regtype::text, ', ') || ';' FROM pg_type
         WHERE typnamespace = 'orderq'::regnamespace AND typname = ANY (private_names)),
        functions);

    -- Nobody may call anything but those who could before; and whoever had a worker's or a shop's rights has today's.
    FOR statement IN
        WITH ours AS (
            SELECT proname AS name, oid::regprocedure AS signature FROM pg_proc
            WHERE pronamespace = 'orderq'::regnamespace AND proname = ANY (function_names)
        ), granted AS (
            SELECT * FROM jsonb_to_recordset(grants) AS granted (name text, grantee oid, may_grant boolean)
        ), roles AS (
            SELECT grantee, array_agg(name) AS names FROM granted WHERE grantee <> 0 GROUP BY grantee
        )
        SELECT step.text FROM (
            SELECT 1, format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', signature) FROM ours
            UNION ALL
            SELECT 2, format('GRANT EXECUTE ON FUNCTION %s TO %s %s', signature,
                             CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                             CASE WHEN may_grant THEN 'WITH GRANT OPTION' END)
            FROM ours JOIN granted USING (name)
            UNION ALL
            SELECT 3, format('SELECT orderq.grant_worker(%s)', grantee) FROM roles WHERE names @> '{settle, expire}'
            UNION ALL
            SELECT 3, format('SELECT orderq.grant_shop(%s)', grantee) FROM roles
            WHERE names @> '{pay, cancel}' AND has_table_privilege(grantee, 'orderq.orders', 'SELECT')
              AND has_table_privilege(grantee, 'orderq.order_log', 'SELECT')
        ) AS step (number, text) ORDER BY number
    LOOP
        EXECUTE statement;
    END LOOP;
END
