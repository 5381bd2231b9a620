-- What is wrong with each edit of a goods. Times that the file leaves as they are pass, whatever SQL has made them.
CREATE FUNCTION orderq.judge_goods(goods orderq.goods_edit[], groups orderq.group_edit[]) RETURNS SETOF orderq.finding
LANGUAGE sql STABLE AS $$
    WITH in_file AS MATERIALIZED (SELECT jsonb_object_agg((after).id, true) AS group_ids FROM unnest(groups))
    SELECT kind, line, text
    FROM in_file, unnest(goods),
    LATERAL (SELECT string_agg(format('"%s"', wanted), ', ') AS unknown_groups FROM unnest((after).groups) AS wanted
             WHERE NOT coalesce(group_ids ? wanted, false)
               AND NOT EXISTS (SELECT FROM orderq.groups WHERE id = wanted)) AS lookup,
    LATERAL (VALUES
        ('mistake', CASE
            WHEN num_nulls((after).name, (after).price, (after).stock) > 0
            THEN format('"%s" is new, so it needs a name, a price and offered', (after).id)
            WHEN unknown_groups IS NOT NULL
            THEN format('"%s" names the unknown group %s; add an entry with that as its "group"', (after).id,
                        unknown_groups)
            WHEN ((before).starts_at, (before).ends_at, (before).draw_at)
                 IS NOT DISTINCT FROM ((after).starts_at, (after).ends_at, (after).draw_at)
            THEN NULL
            WHEN (after).ends_at <= (after).starts_at
            THEN format('ends_at of "%s" (%s) must be later than starts_at (%s)', (after).id,
                        orderq.instant_text((after).ends_at), orderq.instant_text((after).starts_at))
            WHEN (after).draw_at <= (after).starts_at
            THEN format('draw_at of "%s" (%s) must be later than starts_at (%s)', (after).id,
                        orderq.instant_text((after).draw_at), orderq.instant_text((after).starts_at))
            WHEN (after).draw_at > (after).ends_at
            THEN format('draw_at of "%s" (%s) must not be later than ends_at (%s)', (after).id,
                        orderq.instant_text((after).draw_at), orderq.instant_text((after).ends_at))
            WHEN NOT isfinite((after).draw_at)
            THEN format('draw_at of "%s" must be a date and time', (after).id)
        END),
        ('refusal', CASE
            WHEN (before).pruned_at IS NOT NULL AND ((after).on_sale OR (after).draw_at IS NOT NULL)
            THEN format('"%s" was pruned and never sells again; take it out of the file, or give it a new id', (after).id)
            WHEN (after).stock < 0
            THEN format('"%s" has sold %s units, so offered cannot be %s', (after).id, (after).sold, offered)
        END)) AS finding (kind, text)
    WHERE text IS NOT NULL
$$;
