-- Nobody but the owner may call anything until one of these grants it.
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA orderq FROM PUBLIC;

CREATE FUNCTION orderq.grant_worker(grantee regrole) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA orderq TO %s', grantee);
    EXECUTE format('GRANT EXECUTE ON FUNCTION orderq.schema_version, orderq.read_goods, orderq.read_decisions,
                    orderq.read_holdings, orderq.read_gate, orderq.settle, orderq.expire TO %s', grantee);
END $$;

CREATE FUNCTION orderq.grant_shop(grantee regrole) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA orderq TO %s', grantee);
    EXECUTE format('GRANT SELECT ON orderq.goods, orderq.orders, orderq.order_log TO %s', grantee);
    EXECUTE format('GRANT EXECUTE ON FUNCTION orderq.pay, orderq.cancel TO %s', grantee);
END $$;
