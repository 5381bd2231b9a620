CREATE OR REPLACE FUNCTION orderq.grant_shop(grantee regrole) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA orderq TO %s', grantee);
    EXECUTE format('GRANT SELECT ON orderq.goods, orderq.groups, orderq.orders, orderq.order_items, orderq.order_log,
                    orderq.draws
                    TO %s', grantee);
    EXECUTE format('GRANT EXECUTE ON FUNCTION orderq.pay, orderq.cancel, orderq.withdraw TO %s', grantee);
END $$;
