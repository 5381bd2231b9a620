-- The body of a DO block that applies, in one transaction, those of `migrations` that the database lacks.
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('orderq.migrate')); -- another host may be migrating too
    PERFORM set_config('synchronous_commit', 'on', true);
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
    FOR missing IN (SELECT coalesce(max(version), 0) + 1 FROM orderq.migrations) .. cardinality(migrations) LOOP
        EXECUTE migrations[missing];
        INSERT INTO orderq.migrations (version) VALUES (missing);
    END LOOP;
END
