-- The conditional decrement, for a caller who holds the locks. Returns the units left of each goods, and then of each group.
CREATE FUNCTION orderq.take_claims(on_goods orderq.goods_claims, on_groups orderq.group_claims) RETURNS bigint[]
LANGUAGE plpgsql SET enable_mergejoin = off SET enable_nestloop = off AS $$
DECLARE
    claim_count integer := cardinality(on_goods.ids) + cardinality(on_groups.ids);
    units_left bigint[];
BEGIN
    WITH decremented AS (
        UPDATE orderq.goods SET stock = stock - claim.units, sold = sold + claim.units
        FROM unnest(on_goods.ids, on_goods.units, on_goods.ahead, on_goods.rules_digests)
            WITH ORDINALITY AS claim (id, units, ahead, rules_digest, position)
        WHERE goods.id = claim.id AND goods.id = ANY (on_goods.ids)
          AND goods.stock - claim.units >= claim.ahead AND orderq.rules_digest(goods) = claim.rules_digest
        RETURNING claim.position, goods.stock)
    SELECT array_agg(stock ORDER BY position) INTO units_left FROM decremented;

    -- In a statement of its own, which sees that.
    IF cardinality(on_groups.ids) > 0 THEN
        units_left := units_left || ARRAY(
            SELECT units FROM (
                SELECT claim.*, (SELECT coalesce(offered - (SELECT sold FROM orderq.group_sales(id)), 9223372036854775807)
                                 FROM orderq.groups WHERE id = claim.id AND revision = claim.revision) AS units
                FROM unnest(on_groups.ids, on_groups.ahead, on_groups.revisions)
                    WITH ORDINALITY AS claim (id, ahead, revision, position) OFFSET 0) AS counted
            WHERE units >= ahead ORDER BY position);
    END IF;
    IF cardinality(units_left) IS DISTINCT FROM claim_count THEN
        RAISE SQLSTATE 'OQ001' USING MESSAGE = 'goods changed since they were read; the worker will read them again';
    END IF;
    RETURN units_left;
END $$;
