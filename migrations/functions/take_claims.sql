-- The conditional decrement, for a caller who holds the locks. Tells of each goods, and then of each group.
CREATE FUNCTION orderq.take_claims(on_goods orderq.goods_claims, on_groups orderq.group_claims,
                                   OUT units_left bigint[], OUT revisions bigint[])
LANGUAGE plpgsql SET enable_mergejoin = off SET enable_nestloop = off AS $$
DECLARE
    claim_count integer := cardinality(on_goods.ids) + cardinality(on_groups.ids);
BEGIN
    WITH decremented AS (
        UPDATE orderq.goods SET stock = stock - claim.units, sold = sold + claim.units
        FROM unnest(on_goods.ids, on_goods.units, on_goods.ahead, on_goods.rules_digests)
            WITH ORDINALITY AS claim (id, units, ahead, rules_digest, position)
        WHERE goods.id = claim.id AND goods.id = ANY (on_goods.ids)
          AND goods.stock - claim.units >= claim.ahead AND orderq.rules_digest(goods) = claim.rules_digest
        RETURNING claim.position, goods.stock, goods.revision)
    SELECT array_agg(stock ORDER BY position), array_agg(revision ORDER BY position) INTO units_left, revisions
    FROM decremented;

    -- In a statement of its own, which sees that.
    IF cardinality(on_groups.ids) > 0 THEN
        SELECT units_left || array_agg(units ORDER BY position), revisions || array_agg(counted.revision ORDER BY position)
        INTO units_left, revisions
        FROM unnest(on_groups.ids, on_groups.ahead, on_groups.revisions)
                 WITH ORDINALITY AS claim (id, ahead, revision, position),
             LATERAL (SELECT coalesce(offered - sales.sold, 9223372036854775807) AS units, sales.revision
                      FROM orderq.groups, orderq.group_sales(claim.id) AS sales
                      WHERE id = claim.id AND groups.revision = claim.revision OFFSET 0) AS counted
        WHERE units >= ahead;
    END IF;
    IF cardinality(units_left) IS DISTINCT FROM claim_count THEN
        RAISE SQLSTATE 'OQ001' USING MESSAGE = 'goods changed since they were read; the worker will read them again';
    END IF;
END $$;
