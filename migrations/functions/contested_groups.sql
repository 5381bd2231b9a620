-- Those of the groups that have too little room for all that entries could take. A latecomer in one waits for units of
-- its other groups too, so those count in turn.
CREATE FUNCTION orderq.contested_groups(group_ids text[], until timestamptz) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE contested (id) AS (
            SELECT id COLLATE "C" FROM unnest(group_ids) AS id, orderq.kept_units(id, until) WHERE room < in_all
            UNION
            SELECT linked COLLATE "C"
            FROM contested, unnest(orderq.latecomers_groups(contested.id)) AS linked, orderq.kept_units(linked, until)
            WHERE room < in_all)
        SELECT id FROM contested);
END $$;
