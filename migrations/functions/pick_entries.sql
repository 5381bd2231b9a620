-- The next entries whose turn has come, in order, and all of one source: the standby entries that fit; or else those
-- whose list has ended; or else, for a queue, drawn ones.
CREATE FUNCTION orderq.pick_entries(of_queue text, OUT source text, OUT ids bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    lists text[] := orderq.find_servable_lists();
    page orderq.draw_pages;
BEGIN
    DELETE FROM orderq.late_units WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM orderq.late_units AS late
        WHERE NOT EXISTS (SELECT FROM orderq.goods WHERE id = goods_id AND ends_at = late.ends_at AND standing_by > 0)
        FOR UPDATE SKIP LOCKED));

    -- A worker decides by all the units that there are. So the pick stops short of the first entry that, if all before
    -- it won, might take one that came too late for its list.
    source := 'standby';
    ids := ARRAY(
        WITH fitting AS (
            SELECT entry.id, has_late AND sum(quantity) OVER (ORDER BY entry.id) > units AS might_overdraw
            FROM (SELECT id, orderq.standby_units(goods), EXISTS (SELECT FROM orderq.late_units WHERE goods_id = goods.id)
                  FROM orderq.goods
                  WHERE id = ANY (lists) AND orderq.has_standby_turn(goods) OFFSET 0) AS listed (id, units, has_late),
                 LATERAL (SELECT id, quantity FROM orderq.entries
                          WHERE goods_id = listed.id AND is_standby AND quantity + 0 <= units
                          ORDER BY goods_id, id LIMIT 1000) AS entry
            ORDER BY 1 LIMIT 1000)
        SELECT id FROM (SELECT id, bool_or(might_overdraw) OVER (ORDER BY id) AS is_cut FROM fitting) AS each
        WHERE NOT is_cut ORDER BY id);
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
        SELECT * INTO page FROM orderq.pages_for(of_queue) ORDER BY number LIMIT 1;
        ids := page.entry_ids;
        EXIT WHEN NOT FOUND OR EXISTS (SELECT FROM orderq.entries WHERE id = ANY (ids));
        DELETE FROM orderq.draw_pages WHERE number = page.number;
    END LOOP;
END $$;
