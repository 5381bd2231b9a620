-- Makes this transaction's commit wait for the disk and any synchronous standby, even where the default does not.
CREATE FUNCTION orderq.commit_durably() RETURNS text
LANGUAGE sql AS $$
    SELECT CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')
                THEN set_config('synchronous_commit', 'on', true) END
$$;
