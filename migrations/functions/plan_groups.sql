-- As orderq.plan_goods, for groups.
CREATE FUNCTION orderq.plan_groups(entries jsonb[], lines integer[]) RETURNS SETOF orderq.group_edit
LANGUAGE sql STABLE AS $$
    SELECT line, file.offered, groups,
           jsonb_populate_record(groups, entry || jsonb_build_object('id', entry -> 'group') || CASE
               WHEN file.offered = groups.applied_offered THEN jsonb_build_object('offered', groups.offered)
               WHEN entry ? 'offered' THEN jsonb_build_object('applied_offered', file.offered)
               ELSE '{}' END)
    FROM (SELECT entry, line, (entry ->> 'offered')::bigint AS offered
          FROM unnest(entries, lines) AS file (entry, line) WHERE entry ? 'group') AS file
    LEFT JOIN orderq.groups ON groups.id = entry ->> 'group'
$$;
