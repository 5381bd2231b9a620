-- review_holds, halving the orders until one that a trigger of the shop's refuses is alone, and setting that one aside
-- for a while. It gives up the rest after half a second, because it may be holding goods.
CREATE FUNCTION orderq.review_holds_apart(order_ids bigint[], stopped tstzmultirange, as_of timestamptz,
                                          OUT expired integer, OUT refusal text)
LANGUAGE plpgsql AS $$
DECLARE
    width integer := cardinality(order_ids);
    give_up_at timestamptz := clock_timestamp() + interval '500 ms';
BEGIN
    expired := 0;
    SET CONSTRAINTS ALL IMMEDIATE;
    WHILE cardinality(order_ids) > 0 AND (refusal IS NULL OR clock_timestamp() < give_up_at) LOOP
        BEGIN
            expired := expired + orderq.review_holds(order_ids[:width], stopped, as_of);
            order_ids := order_ids[width + 1:];
            width := least(2 * width, cardinality(order_ids));
        EXCEPTION
        WHEN lock_not_available OR insufficient_resources THEN
            RAISE;
        WHEN OTHERS OR assert_failure THEN
            IF width = 1 THEN
                refusal := format('order %s: %s', order_ids[1], SQLERRM);
                INSERT INTO orderq.refused_expiries VALUES (order_ids[1], SQLERRM, now() + interval '5 s');
                order_ids := order_ids[2:];
            END IF;
            width := greatest(width / 2, 1);
        END;
    END LOOP;
END $$;
