-- The conditional increment of standby lists: the positions given must be the very next, and on the list.
CREATE FUNCTION orderq.take_places(goods_ids text[], positions integer[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    wanted record;
BEGIN
    FOR wanted IN SELECT goods_id, min(position) AS first, max(position) AS last
                  FROM unnest(goods_ids, positions) AS entry (goods_id, position)
                  WHERE position IS NOT NULL GROUP BY goods_id LOOP
        UPDATE orderq.goods SET standing_by = wanted.last
        WHERE id = wanted.goods_id AND standing_by = wanted.first - 1 AND standby >= wanted.last;
        IF NOT FOUND THEN
            RAISE SQLSTATE 'OQ001' USING MESSAGE = 'a standby list has changed; the worker will read it again';
        END IF;
    END LOOP;
END $$;
