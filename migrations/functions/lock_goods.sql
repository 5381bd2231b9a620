-- Locks goods in id order, and then their groups, with any others named, in theirs. Whatever takes or returns units
-- does so, which keeps it from deadlocking, and puts the writers of one group in line.
CREATE FUNCTION orderq.lock_goods(goods_ids text[], group_ids text[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql SET enable_nestloop = on AS $$
BEGIN
    -- One look-up each. With = ANY, every row that had to be waited for would have the whole array sorted again.
    group_ids := group_ids || ARRAY(
        SELECT DISTINCT unnest(groups) FROM (SELECT unnest(goods_ids) COLLATE "C" AS id ORDER BY 1) AS wanted,
            LATERAL (SELECT groups FROM orderq.goods WHERE id = wanted.id FOR NO KEY UPDATE) AS locked);
    IF cardinality(group_ids) > 0 THEN
        PERFORM FROM (SELECT unnest(group_ids) COLLATE "C" AS id ORDER BY 1) AS wanted,
            LATERAL (SELECT FROM orderq.groups WHERE id = wanted.id FOR NO KEY UPDATE) AS locked;
    END IF;
END $$;
