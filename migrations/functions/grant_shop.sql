-- What a shop's own SQL may do, and all that `orderq-admin serve` calls.
CREATE OR REPLACE FUNCTION orderq.grant_shop(grantee regrole) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA orderq TO %s', grantee);
    EXECUTE format('GRANT SELECT ON orderq.goods, orderq.groups, orderq.orders, orderq.order_items, orderq.order_log,
                    orderq.draws
                    TO %s', grantee);
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', string_agg(oid::regprocedure::text, ', '), grantee)
    FROM pg_proc
    WHERE pronamespace = 'orderq'::regnamespace
      AND proname IN ('pay', 'cancel', 'extend', 'refund', 'withdraw',
                      'expect', 'schema_version', 'database_id', 'read_decisions', 'read_order', 'read_orders',
                      'change_orders', 'number_events', 'read_events', 'lease_webhook', 'read_webhook');
END $$;
