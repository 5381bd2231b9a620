-- How two descriptions differ in what a goods file can set, as ["phone", is_new, {"price": ["199.00", "179.00"]}].
-- There is no row if nothing changes.
CREATE FUNCTION orderq.describe_changes(id text, is_new boolean, before json, after json) RETURNS SETOF json
LANGUAGE sql STABLE AS $$
    SELECT json_build_array(id, is_new, json_object_agg(key, json_build_array(was, becomes)))
    FROM ROWS FROM (json_each(before), json_each(after)) AS field (key, was, same_key, becomes)
    WHERE key NOT IN ('id', 'group', 'sold', 'stock') AND was::text <> becomes::text
    HAVING is_new OR count(*) > 0
$$;
