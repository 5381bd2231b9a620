-- A page of groups, each as [description, {sold, available}].
CREATE FUNCTION orderq.page_groups(after_id text, size integer) RETURNS json
LANGUAGE sql STABLE SET jit = off SET enable_seqscan = off AS $$
    SELECT json_agg(json_build_array(orderq.describe_group(groups), json_build_object(
               'sold', sold, 'available', (groups).offered - least(sold, (groups).offered))) ORDER BY (groups).id)
    FROM (SELECT groups FROM orderq.groups WHERE id > after_id ORDER BY id LIMIT size) AS page,
         orderq.group_sales((groups).id)
$$;
