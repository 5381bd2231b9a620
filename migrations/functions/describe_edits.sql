-- The changes and notes of a goods file.
CREATE FUNCTION orderq.describe_edits(goods orderq.goods_edit[], groups orderq.group_edit[])
RETURNS SETOF orderq.finding
LANGUAGE sql STABLE AS $$
    SELECT finding.kind, line, text
    FROM (SELECT 'goods' AS kind, line, (after).id, (before).id IS NULL AS is_new, offered AS in_file,
                 (after).stock + (after).sold AS offered, orderq.describe_goods(before), orderq.describe_goods(after)
          FROM unnest(goods)
          UNION ALL
          SELECT 'group', line, (after).id, (before).id IS NULL, offered,
                 (after).offered, orderq.describe_group(before), orderq.describe_group(after)
          FROM unnest(groups)) AS edit (kind, line, id, is_new, in_file, offered, was, becomes),
    LATERAL (VALUES
        (kind, (SELECT change::text FROM orderq.describe_changes(id, is_new, was, becomes) AS change)),
        ('note', CASE WHEN in_file IS NOT NULL AND in_file IS DISTINCT FROM offered THEN format(
            'offered of %s "%s" is still %s in the file, so it is left alone; they differ, as %s are offered by now',
            kind, id, in_file, coalesce(offered::text, 'any number')) END)) AS finding (kind, text)
    WHERE text IS NOT NULL
$$;
