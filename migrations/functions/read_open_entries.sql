-- Those of these pairs that have an open entry.
CREATE FUNCTION orderq.read_open_entries(user_ids text[], goods_ids text[]) RETURNS TABLE (user_id text, goods_id text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    SELECT entry.* FROM unnest(user_ids, goods_ids) AS wanted (buyer, goods),
         LATERAL (SELECT user_id, goods_id FROM orderq.entries WHERE (goods_id, user_id) = (goods, buyer) OFFSET 0) AS entry
$$;
