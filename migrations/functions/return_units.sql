-- Puts units back on sale. A goods may be named only once.
CREATE FUNCTION orderq.return_units(goods_ids text[], units bigint[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET enable_nestloop = off AS $$
BEGIN
    PERFORM orderq.lock_goods(goods_ids);
    UPDATE orderq.goods SET stock = stock + returned.count, sold = sold - returned.count
    FROM unnest(goods_ids, units) AS returned (id, count)
    WHERE goods.id = returned.id AND goods.id = ANY (goods_ids);
END $$;
