-- Those of the goods whose row, or whose group's, someone else holds.
CREATE FUNCTION orderq.find_locked_goods(goods_ids text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    locked text[];
BEGIN
    locked := ARRAY(
        SELECT id FROM orderq.goods AS wanted
        WHERE id = ANY (goods_ids)
          AND NOT (EXISTS (SELECT FROM orderq.goods WHERE id = wanted.id FOR NO KEY UPDATE SKIP LOCKED)
                   AND wanted.groups <@ ARRAY(SELECT id FROM orderq.groups WHERE id = ANY (wanted.groups)
                                              FOR NO KEY UPDATE SKIP LOCKED)));
    RAISE SQLSTATE 'OQ000'; -- to let go of the others, which were not locked in order
EXCEPTION WHEN SQLSTATE 'OQ000' THEN
    RETURN locked;
END $$;
