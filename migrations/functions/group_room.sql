-- The units that each of these groups has left, by id, for orderq.least_left. One with no capacity is left out.
CREATE FUNCTION orderq.group_room(group_ids text[]) RETURNS TABLE (room jsonb)
LANGUAGE sql STABLE AS $$
    SELECT jsonb_object_agg(id, offered - (SELECT sold FROM orderq.group_sales(id)))
    FROM orderq.groups WHERE offered IS NOT NULL AND id IN (SELECT unnest(group_ids))
$$;
