-- Counts a change of a group's room, other than by a sale, against each standby list in it that has ended.
CREATE FUNCTION orderq.count_late_room(group_id text, gained numeric) RETURNS void
LANGUAGE sql AS $$
    SELECT orderq.count_late_units(id, ends_at, group_id, gained) FROM orderq.goods
    WHERE standing_by > 0 AND group_id = ANY (groups) AND ends_at <= clock_timestamp()
$$;
