-- Applies every entry of a goods file, or none. An entry has the keys that the file gave it. Returns the mistakes and
-- refusals if there are any, and else the changes and notes.
CREATE FUNCTION orderq.apply_goods(entries jsonb[], lines integer[], dry_run boolean) RETURNS SETOF orderq.finding
LANGUAGE plpgsql SET lock_timeout = '2s' SET jit = off SET enable_seqscan = off AS $$
DECLARE
    goods orderq.goods_edit[];
    groups orderq.group_edit[];
BEGIN
    IF NOT dry_run THEN
        PERFORM orderq.commit_durably();
        PERFORM orderq.lock_entries(entries);
    END IF;
    goods := ARRAY(SELECT edit FROM orderq.plan_goods(entries, lines) AS edit);
    groups := ARRAY(SELECT edit FROM orderq.plan_groups(entries, lines) AS edit);

    RETURN QUERY SELECT * FROM orderq.judge_goods(goods, groups)
                 UNION ALL SELECT * FROM orderq.judge_capacities(goods, groups)
                 ORDER BY line LIMIT 1000;
    IF FOUND THEN
        RETURN;
    END IF;

    -- A goods can join only a group that exists, and a group's capacity must fit the goods that it ends up with.
    IF NOT dry_run THEN
        PERFORM orderq.write_groups(groups, are_new => true);
        PERFORM orderq.write_goods(goods);
        PERFORM orderq.write_groups(groups, are_new => false);
    END IF;
    RETURN QUERY SELECT * FROM orderq.describe_edits(goods, groups) ORDER BY kind = 'note', line;
END $$;
