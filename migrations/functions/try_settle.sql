-- Whether PostgreSQL would take these decisions if it were their turn, and the units were there. Commits nothing. Null
-- if it fails for a reason that says nothing of the data.
CREATE FUNCTION orderq.try_settle(queue text, source text, decisions orderq.decision_list, orders orderq.order_list,
                                  items orderq.item_list, entries orderq.entry_list, goods orderq.goods_claims,
                                  groups orderq.group_claims, limited_buyers text[]) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '200ms' AS $$
BEGIN
    -- The units are lent, and not left untaken, since taking them may be what fails for everybody.
    UPDATE orderq.goods AS short SET stock = claim.units
    FROM unnest(goods.ids, goods.units) AS claim (id, units) WHERE short.id = claim.id AND short.stock < claim.units;
    PERFORM orderq.settle(queue, source, decisions, orders, items, entries, goods, groups => ROW('{}', '{}', '{}'),
                          limited_buyers => '{}', is_trial => true);
    SET CONSTRAINTS ALL IMMEDIATE;
    RAISE SQLSTATE 'OQ000';
EXCEPTION
    WHEN SQLSTATE 'OQ000' THEN RETURN true;
    WHEN SQLSTATE 'OQ001' OR SQLSTATE 'OQ002' OR unique_violation OR lock_not_available THEN RETURN NULL;
    WHEN OTHERS OR assert_failure THEN RETURN false;
END $$;
