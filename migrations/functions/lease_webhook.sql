-- Makes `claimant` the webhook's one sender for the next `lease_ms`, and returns the cursor; or null if another is.
-- A sender reports with it the id that it has `reached`, or else its `failure`.
CREATE FUNCTION orderq.lease_webhook(claimant text, lease_ms integer, reached bigint, failure text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cursor_id bigint;
BEGIN
    INSERT INTO orderq.webhook DEFAULT VALUES ON CONFLICT DO NOTHING;
    UPDATE orderq.webhook SET delivered_id = greatest(delivered_id, reached), progressed_at = now(), error = NULL
    WHERE sender = claimant AND reached IS NOT NULL;
    UPDATE orderq.webhook
    SET sender = claimant, leased_until = clock_timestamp() + lease_ms * interval '1 ms',
        error = coalesce(failure, error)
    WHERE sender = claimant OR leased_until < clock_timestamp()
    RETURNING delivered_id INTO cursor_id;
    RETURN cursor_id;
END $$;
