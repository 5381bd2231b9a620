CREATE FUNCTION orderq.describe_group(groups orderq.groups) RETURNS json
LANGUAGE sql STABLE AS $$
    SELECT json_build_object('group', groups.id, 'offered', groups.offered, 'per_user_limit', groups.per_user_limit)
$$;
