-- Returns the goods afterwards, or null if there is none.
CREATE FUNCTION orderq.restock(goods_id text, units bigint) RETURNS json
LANGUAGE sql SET lock_timeout = '2s' AS $$
    SELECT orderq.commit_durably();
    UPDATE orderq.goods SET stock = stock + units WHERE id = goods_id RETURNING orderq.describe_goods(goods)
$$;
