-- For metrics: how many goods can be bought now, and the latest to change among those that can or are sold out.
-- Null while a table is locked, so that orderq.health can be read beside it.
CREATE FUNCTION orderq.goods_on_sale(at_most integer) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '16MB' SET lock_timeout = '100ms'
AS $$
BEGIN
    RETURN (
        WITH open AS (SELECT id, available, sold, revision FROM orderq.goods_states()
                      WHERE state NOT IN ('upcoming', 'ended', 'withdrawn'))
        SELECT json_build_object(
            'count', (SELECT count(*) FROM open WHERE available > 0),
            'goods', (SELECT json_agg(latest)
                      FROM (SELECT id, available, sold FROM open ORDER BY revision DESC, id LIMIT at_most) AS latest)));
EXCEPTION WHEN lock_not_available THEN
    RETURN NULL;
END $$;
