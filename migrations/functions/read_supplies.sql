-- The goods, their groups, and any other groups named, which also get their members. A group's `ahead` sums the units
-- that older batches ask of its goods. For a batch `of_queue`, its draw is the one that keeps `kept` of its capacity.
-- `now_ms` is Redis's time.
--
-- Here and in the other functions that a sale calls, plans are pinned to indexes, because one that was cached while a
-- table was tiny would scan it for the rest of the sale.
CREATE FUNCTION orderq.read_supplies(goods_ids text[], group_ids text[], ahead_goods text[], ahead_units bigint[],
                                     of_queue text DEFAULT NULL, now_ms bigint DEFAULT NULL)
RETURNS TABLE (is_group boolean, id text, units_left bigint, per_user_limit integer, revision bigint,
               rules_digest bigint, server_epoch bigint,
               on_sale boolean, starts_at_ms bigint, ends_at_ms bigint, price text, currency text, pay_within_us bigint,
               groups text[], standby integer, standing_by integer,
               draw_at_ms bigint, seed_hash text, seed text, draw_queue text, is_draw_open boolean,
               ahead bigint, kept bigint, members text)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    epoch bigint := orderq.server_epoch();
    their_groups text[] := ARRAY(SELECT DISTINCT unnest(groups) FROM orderq.goods WHERE id = ANY (goods_ids));
    wanted text[] := goods_ids || ahead_goods;
    until timestamptz;
BEGIN
    RETURN QUERY
    SELECT false, id, stock, per_user_limit, revision, orderq.rules_digest(goods), epoch,
           on_sale, orderq.unix_ms(starts_at), orderq.unix_ms(ends_at), price::text, currency,
           (extract(epoch FROM pay_within) * 1000000)::bigint, groups, standby, standing_by,
           orderq.unix_ms(goods.draw_at), draw.seed_hash, CASE WHEN is_made THEN draw.seed END, draw.queue,
           NOT is_finished, NULL::bigint, NULL::bigint, NULL::text
    FROM orderq.goods
    LEFT JOIN LATERAL (SELECT * FROM orderq.draw_secrets WHERE draw_at = goods.draw_at OFFSET 0) AS draw ON true
    WHERE id = ANY (goods_ids);

    IF cardinality(their_groups || group_ids) > 0 THEN
        until := greatest(now(), to_timestamp((now_ms + 1) / 1000.0));
        RETURN QUERY
        WITH asked AS (
            SELECT group_id AS id, sum(units)::bigint AS units
            FROM unnest(ahead_goods, ahead_units) AS older (goods_id, units),
                 LATERAL (SELECT DISTINCT unnest(groups) FROM orderq.goods WHERE id = goods_id) AS its (group_id)
            GROUP BY 1)
        SELECT true, id, offered - least(sales.sold, offered), per_user_limit, sales.revision,
               g.revision, epoch, NULL::boolean, NULL::bigint, NULL::bigint, NULL, NULL, NULL::bigint, NULL::text[],
               NULL::integer, NULL::integer, orderq.unix_ms(draw_at), seed_hash, CASE WHEN is_made THEN seed END, queue,
               NOT is_finished, asked.units,
               CASE WHEN NOT is_finished -- capped so that a worker's sums cannot overflow
                    THEN (SELECT least(in_all, 1e18)::bigint FROM orderq.kept_units(g.id, until)) END,
               CASE WHEN id = ANY (group_ids) THEN (SELECT coalesce(string_agg(id || E'\n', '' ORDER BY id), '')
                                                    FROM orderq.goods WHERE groups @> ARRAY[g.id]) END
        FROM orderq.groups AS g LEFT JOIN asked USING (id) CROSS JOIN orderq.group_sales(g.id) AS sales
        LEFT JOIN LATERAL (SELECT * FROM orderq.find_keeping_draw(g.id, of_queue, wanted, until)
                           WHERE of_queue IS NOT NULL AND EXISTS (SELECT FROM orderq.draw_secrets WHERE NOT is_finished)
                           OFFSET 0) AS draw ON true
        WHERE id = ANY (their_groups || group_ids);
    END IF;
END $$;
