-- The one condition that keeps the lists ahead of the public, whichever way units came back: a write fails if an entry
-- that any queue can serve now could have had its units, or its places on standby. Entries that wait for a draw have
-- their units kept instead. `goods_ids` starts with the goods that `units` are taken of. The caller holds the locks.
CREATE FUNCTION orderq.check_lists_are_served(source text, goods_ids text[], units bigint[], group_ids text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    listed orderq.goods;
BEGIN
    FOR listed IN SELECT * FROM orderq.goods
                  WHERE (entered > 0 OR standing_by > 0)
                    AND (id = ANY (goods_ids)
                         OR groups && ARRAY(SELECT id FROM orderq.groups WHERE id = ANY (group_ids) AND offered IS NOT NULL))
    LOOP
        IF NOT orderq.has_standby_turn(listed) THEN
            CONTINUE WHEN source <> 'queue' OR listed.entered = 0;
            CONTINUE WHEN NOT orderq.has_latecomers(listed) OR EXISTS (SELECT FROM orderq.draws_ahead(listed));
            CONTINUE WHEN listed.id <> ALL (goods_ids) AND (orderq.available(listed) = 0 OR NOT EXISTS (
                SELECT FROM unnest(listed.groups) AS shared, orderq.kept_units(shared, now())
                WHERE room - in_all < (SELECT sum(taken) FROM unnest(goods_ids, units) AS claim (id, taken)
                                       WHERE (SELECT shared = ANY (groups) FROM orderq.goods WHERE id = claim.id))));
        END IF;
        RAISE SQLSTATE 'OQ003' USING
            MESSAGE = format('entries for the goods "%s" go first; the worker will serve them', listed.id);
    END LOOP;
END $$;
