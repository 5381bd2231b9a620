-- The other groups of the goods in this one that have latecomers.
CREATE FUNCTION orderq.latecomers_groups(group_id text) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT DISTINCT unnest(array_remove(groups, group_id)) FROM orderq.goods
                 WHERE entered > 0 AND group_id = ANY (groups) AND orderq.has_latecomers(goods))
$$;
