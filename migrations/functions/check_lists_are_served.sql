-- The one condition that keeps the lists ahead of the public, whichever way units came back: a write fails if an entry
-- that can be served now could have had its units, or its places on standby. The caller holds the locks.
CREATE FUNCTION orderq.check_lists_are_served(source text, goods_ids text[], group_ids text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM orderq.goods
    WHERE (entered > 0 OR standing_by > 0)
      AND CASE WHEN id = ANY (goods_ids)
               THEN orderq.has_standby_turn(goods) OR source = 'queue' AND orderq.has_drawn_entries(goods)
               WHEN groups && ARRAY(SELECT id FROM orderq.groups WHERE id = ANY (group_ids) AND offered IS NOT NULL)
               THEN orderq.has_standby_turn(goods)
                    OR source = 'queue' AND orderq.has_drawn_entries(goods) AND orderq.available(goods) > 0 END;
    IF FOUND THEN
        RAISE SQLSTATE 'OQ003' USING MESSAGE = 'entries go first; the worker will serve them';
    END IF;
END $$;
