-- Returns the first of `count` consecutive order ids. They follow the clock (microseconds since 2026), so a restored
-- or promoted database cannot issue one again.
CREATE FUNCTION orderq.deal_order_ids(count integer) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    first_id bigint;
BEGIN
    PERFORM pg_advisory_xact_lock('orderq.order_ids'::regclass::oid::integer, 0);
    first_id := greatest(nextval('orderq.order_ids'),
                         extract(epoch FROM clock_timestamp() - timestamptz '2026-01-01Z') * 1000000);
    first_id := setval('orderq.order_ids', first_id + count) - count;
    RAISE SQLSTATE 'OQ000'; -- rolling this block back frees the lock now; a sequence is never rolled back
EXCEPTION WHEN SQLSTATE 'OQ000' THEN
    RETURN first_id;
END $$;
