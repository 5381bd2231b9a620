CREATE FUNCTION orderq.order_total(of_order bigint) RETURNS numeric
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN (SELECT sum(price * quantity) FROM orderq.order_items WHERE order_id = of_order);
END $$;
