-- The earliest draw that keeps some of the group's capacity from the queue's latecomers, for its own entries or for those
-- behind it. One that nobody has entered keeps nothing, unless entries may be on their way: from another queue, or among
-- the intents in hand, which are for `wanted`.
CREATE FUNCTION orderq.find_keeping_draw(group_id text, of_queue text, wanted text[], until timestamptz)
RETURNS SETOF orderq.draw_secrets
LANGUAGE plpgsql STABLE AS $$ -- not inlined, or a sale with no draw would set up its plan for each reading
BEGIN
    RETURN QUERY
    SELECT * FROM orderq.draw_secrets AS draw
    WHERE NOT is_finished
      AND CASE WHEN orderq.shares_capacity(draw, ARRAY[group_id])
               THEN EXISTS (SELECT FROM orderq.goods
                            WHERE entered > 0 AND group_id = ANY (groups)
                              AND (draw_at <= draw.draw_at OR orderq.has_latecomers(goods)))
                    OR EXISTS (SELECT FROM orderq.goods
                               WHERE id = ANY (wanted) AND group_id = ANY (groups) AND draw_at = draw.draw_at)
                    OR NOT orderq.may_make_draw(draw, of_queue)
               WHEN draw_at <= until
               THEN orderq.shares_capacity(draw, orderq.contested_groups(orderq.latecomers_groups(group_id), until)) END
    ORDER BY draw_at LIMIT 1;
END $$;
