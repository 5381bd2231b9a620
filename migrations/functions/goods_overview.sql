-- The goods and groups for `status` and the dashboard, with totals of all that have every word of `search`. Up to
-- `whole_up_to` of them are listed whole, by id. Of more it gives a page, bounded in rows and in bytes, with the sale first.
CREATE FUNCTION orderq.goods_overview(search text, skipped bigint, whole_up_to integer) RETURNS json
LANGUAGE plpgsql STABLE SET jit = off SET work_mem = '16MB' SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    page_goods CONSTANT integer := 50;
    page_groups CONSTANT integer := 20;
    page_bytes CONSTANT integer := 50000;
    text_chars CONSTANT integer := 500;
    patterns text[] := ARRAY(SELECT '%' || regexp_replace(word, '[%_\\]', '\\\&', 'g') || '%'
                             FROM regexp_split_to_table(orderq.fold_text(search), '\s+') AS word WHERE word <> '');
    overview json;
BEGIN
    WITH found AS MATERIALIZED (
        SELECT id, stock, sold, available, entered, standing_by, state FROM orderq.goods_states()
        WHERE patterns = '{}'
           OR orderq.fold_text(id || ' ' || name || ' ' || coalesce(sku, '') || ' ' || array_to_string(groups, ' ')) LIKE ALL (patterns)
    ), totals AS (
        SELECT count(*) AS goods, count(*) FILTER (WHERE state = 'on_sale') AS on_sale, coalesce(sum(sold), 0) AS sold,
               coalesce(sum(stock) + sum(sold), 0) AS offered, coalesce(sum(entered), 0) AS entered,
               coalesce(sum(standing_by), 0) AS standing_by, count(*) <= whole_up_to AS is_whole
        FROM found
    ), ranked AS (
        SELECT *, array_position('{drawing, taking_entries, on_sale, taking_standby, upcoming, sold_out, ended, withdrawn}',
                                 state) AS rank
        FROM found
        ORDER BY rank, sold DESC, id COLLATE "C" OFFSET skipped LIMIT greatest(page_goods, whole_up_to)
    ), page AS (
        SELECT * FROM ranked LIMIT (SELECT CASE WHEN NOT is_whole THEN page_goods END FROM totals)
    ), described AS (
        SELECT row_number() OVER (ORDER BY CASE WHEN is_whole THEN goods.id END, rank, page.sold DESC, goods.id) AS place,
               terms::jsonb || jsonb_build_object(
                   'name', CASE WHEN is_whole OR length(name) <= text_chars THEN name ELSE left(name, text_chars) || '…' END,
                   'sku', CASE WHEN is_whole THEN sku ELSE left(sku, text_chars) END,
                   'available', available, 'state', state, 'entered', page.entered, 'standing_by', page.standing_by,
                   'draw_in', CASE WHEN draw_at > now() THEN orderq.duration_text(ceil(extract(epoch FROM draw_at - now()))) END
               ) AS description
        FROM page, totals, LATERAL (SELECT orderq.describe_goods(goods.*) AS terms, id, name, sku, draw_at FROM orderq.goods
                                    WHERE id = page.id COLLATE "C" LIMIT 1) AS goods
    ), listed AS (
        SELECT place, description
        FROM (SELECT *, sum(octet_length(description::text)) OVER (ORDER BY place) AS bytes FROM described) AS sized, totals
        WHERE is_whole OR place = 1 OR bytes <= page_bytes
    ), found_groups AS MATERIALIZED (
        SELECT id AS "group", offered, sales.sold, offered - sales.sold AS "left", per_user_limit
        FROM orderq.groups, orderq.group_sales(id) AS sales WHERE orderq.fold_text(id) LIKE ALL (patterns)
    ), listed_groups AS (
        SELECT * FROM found_groups ORDER BY "left" IS NOT DISTINCT FROM 0, sold DESC, "group"
        LIMIT (SELECT CASE WHEN greatest(count(*), (SELECT goods FROM totals)) > whole_up_to THEN page_groups END FROM found_groups)
    )
    SELECT json_build_object(
        'goods', (SELECT coalesce(json_agg(description ORDER BY place), '[]') FROM listed),
        'groups', (SELECT coalesce(json_agg(listed_groups), '[]') FROM listed_groups),
        'goods_omitted', goods - (SELECT count(*) FROM listed),
        'groups_omitted', (SELECT count(*) FROM found_groups) - (SELECT count(*) FROM listed_groups),
        -- A sum may not fit the 64 bits that readers have for an integer.
        'totals', json_build_object('goods', goods, 'on_sale', on_sale, 'sold', least(sold, 9e18), 'offered', least(offered, 9e18),
                                    'entered', entered, 'standing_by', standing_by))
    INTO overview FROM totals;
    RETURN overview;
END $$;
