-- One page of the goods, and then of the groups, that have changed since the gate's bookmark. A page starts after the
-- id that the one before returned for that kind: '' at first, and null once a kind is finished. Only the first page has
-- the removals, and the counts by which the gate notices any others.
CREATE FUNCTION orderq.list_changes(known_epoch bigint, known_bookmark pg_snapshot, at_most integer,
                                    INOUT after_goods text, INOUT after_group text,
                                    OUT goods_ids text[], OUT group_ids text[], OUT epoch bigint, OUT bookmark pg_snapshot,
                                    OUT goods_count bigint, OUT group_count bigint,
                                    OUT removed_goods text[], OUT removed_groups text[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    since pg_snapshot := CASE WHEN known_epoch = orderq.server_epoch() THEN known_bookmark END;
BEGIN
    epoch := orderq.server_epoch();
    bookmark := pg_current_snapshot();
    IF after_goods = '' THEN
        -- Nearly always the only page, so it scans the table, which is several times quicker than the index.
        SELECT count(*), (array_agg(id ORDER BY id) FILTER (WHERE orderq.is_news(revised_in, since, bookmark)))[:at_most]
        INTO goods_count, goods_ids FROM orderq.goods;
        group_count := (SELECT count(*) FROM orderq.groups);
        SELECT array_agg(id) FILTER (WHERE NOT is_group), array_agg(id) FILTER (WHERE is_group)
        INTO removed_goods, removed_groups
        FROM (SELECT * FROM orderq.removals WHERE since IS NOT NULL AND orderq.is_news(revised_in, since, bookmark)
              LIMIT at_most) AS removed;
    ELSE
        goods_ids := ARRAY(SELECT id FROM orderq.goods WHERE id > after_goods
                           AND orderq.is_news(revised_in, since, bookmark) ORDER BY id LIMIT at_most);
    END IF;
    group_ids := ARRAY(SELECT id FROM orderq.groups WHERE id > after_group
                       AND orderq.is_news(revised_in, since, bookmark) ORDER BY id LIMIT at_most);
    after_goods := goods_ids[at_most];
    after_group := group_ids[at_most];
END $$;
