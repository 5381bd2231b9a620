-- The least that a goods and its groups have left. Many goods can share one `room`, so that a group is summed once.
-- It returns a table so that it is inlined.
CREATE FUNCTION orderq.least_left(stock bigint, group_ids text[], room jsonb) RETURNS TABLE (available bigint)
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN group_ids = '{}' THEN stock
                ELSE greatest(least(stock, (SELECT min((room -> id)::bigint) FROM unnest(group_ids) AS id)), 0) END
$$;
