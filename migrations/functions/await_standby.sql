-- A commit whose wait for a synchronous standby was cut short is visible although the standby may lack it. This makes
-- our own commit wait, and so vouches for all that we have read. The row's lock keeps waiting backends from piling up.
CREATE FUNCTION orderq.await_standby() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('synchronous_standby_names') <> '' THEN
        PERFORM orderq.commit_durably();
        INSERT INTO orderq.standby_barrier (passed_at) VALUES (now())
        ON CONFLICT (only_row) DO UPDATE SET passed_at = excluded.passed_at;
    END IF;
END $$;
