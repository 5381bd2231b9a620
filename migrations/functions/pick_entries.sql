-- The next entries whose turn has come, in order, and all of one source: the standby entries that fit; or else those
-- whose list has ended; or else, for a queue, drawn ones.
CREATE FUNCTION orderq.pick_entries(of_queue text, OUT source text, OUT ids bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    lists text[] := orderq.find_servable_lists();
    page orderq.draw_pages;
BEGIN
    source := 'standby';
    ids := ARRAY(
        SELECT entry.id
        FROM (SELECT id, orderq.available(goods) FROM orderq.goods
              WHERE id = ANY (lists) AND orderq.has_standby_turn(goods) OFFSET 0) AS listed (id, units),
             LATERAL (SELECT id FROM orderq.entries WHERE goods_id = listed.id AND is_standby AND quantity + 0 <= units
                      ORDER BY goods_id, id LIMIT 1000) AS entry
        ORDER BY 1 LIMIT 1000);
    IF cardinality(ids) > 0 THEN
        RETURN;
    END IF;

    source := 'ended';
    ids := ARRAY(
        SELECT entry.id
        FROM orderq.goods,
             LATERAL (SELECT id FROM orderq.entries WHERE goods_id = goods.id AND is_standby LIMIT 3000) AS entry
        WHERE goods.id = ANY (lists) AND now() >= ends_at LIMIT 3000);
    IF cardinality(ids) > 0 THEN
        RETURN;
    END IF;

    source := 'draw';
    LOOP
        SELECT * INTO page FROM orderq.draw_pages WHERE queue = of_queue ORDER BY number LIMIT 1;
        ids := page.entry_ids;
        EXIT WHEN NOT FOUND OR EXISTS (SELECT FROM orderq.entries WHERE id = ANY (ids));
        DELETE FROM orderq.draw_pages WHERE number = page.number;
    END LOOP;
END $$;
