-- Starts every call of orderq's programs, since a pooler may give each another server. Reading the version also keeps a
-- migration out until the call ends. Programs of other versions call this too, so its arguments must stay as they are.
CREATE FUNCTION orderq.expect(version integer, database_id text) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    actual integer := orderq.schema_version();
BEGIN
    IF actual > version THEN
        RAISE SQLSTATE 'OQ010' USING MESSAGE = format(
            'the database has schema version %s, newer than this program''s %s; upgrade orderq', actual, version);
    ELSIF actual IS DISTINCT FROM version THEN
        RAISE SQLSTATE 'OQ010' USING MESSAGE = format(
            'the database has schema version %s, and this program needs %s; run "orderq-admin migrate"', actual, version);
    ELSIF database_id <> orderq.database_id() THEN
        RAISE SQLSTATE 'OQ011' USING MESSAGE = 'this is no longer the database that the queue is bound to';
    END IF;
END $$;
