-- $1: the id to start after; $2: how many
SELECT json_agg(json_build_array(orderq.describe_group(groups), json_build_object(
           'sold', sold, 'available', (groups).offered - least(sold, (groups).offered))) ORDER BY (groups).id)
FROM (SELECT groups FROM orderq.groups WHERE id > $1::text ORDER BY id LIMIT $2::integer) AS page,
     orderq.group_sales((groups).id)
