-- The units that a group's goods have sold, and the sum of their revisions, which rises in whatever order they commit.
CREATE FUNCTION orderq.group_sales(group_id text) RETURNS TABLE (sold bigint, revision bigint)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(sold), 0)::bigint, coalesce(sum(revision), 0)::bigint FROM orderq.goods WHERE groups @> ARRAY[group_id]
$$;
