-- Those of the goods that someone keeps locked for longer than a write would wait.
CREATE FUNCTION orderq.find_held_goods(goods_ids text[]) RETURNS text[]
LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
BEGIN
    PERFORM orderq.lock_goods(goods_ids);
    RAISE SQLSTATE 'OQ000'; -- to let go
EXCEPTION
    WHEN SQLSTATE 'OQ000' THEN RETURN '{}';
    WHEN lock_not_available THEN RETURN orderq.find_locked_goods(goods_ids);
END $$;
