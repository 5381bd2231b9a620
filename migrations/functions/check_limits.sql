-- The caller holds the locks of the goods and groups, so these statements see the orders of all earlier writers.
CREATE FUNCTION orderq.check_limits(buyers text[], new_orders int8range) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    -- The worker has summed the orders of this write, so only a buyer with others can be over a limit.
    returning_buyers text[] := ARRAY(SELECT DISTINCT user_id FROM orderq.orders
                                     WHERE user_id = ANY (buyers) AND NOT id <@ new_orders);
BEGIN
    IF cardinality(returning_buyers) > 0 AND EXISTS (SELECT FROM orderq.read_holdings(returning_buyers, new_orders)
                                                     WHERE has_gained AND units > per_user_limit) THEN
        RAISE SQLSTATE 'OQ002' USING MESSAGE = 'a buyer has earlier orders; the worker will read them';
    END IF;
END $$;
