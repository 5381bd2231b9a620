-- The units that a group's goods have sold, and the latest revision among them.
CREATE FUNCTION orderq.group_sales(group_id text) RETURNS TABLE (sold bigint, revision bigint)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(sold), 0)::bigint, max(revision) FROM orderq.goods WHERE groups @> ARRAY[group_id]
$$;
