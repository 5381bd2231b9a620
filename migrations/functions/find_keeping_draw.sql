-- The earliest draw that keeps the group's capacity from the queue's latecomers. One that nobody has entered keeps
-- nothing, unless entries may be on their way: from another queue, or among the intents in hand, which are for `wanted`.
CREATE FUNCTION orderq.find_keeping_draw(group_id text, of_queue text, wanted text[]) RETURNS SETOF orderq.draw_secrets
LANGUAGE sql STABLE AS $$
    SELECT * FROM orderq.draw_secrets AS draw
    WHERE NOT is_finished AND of_queue IS NOT NULL
      AND CASE WHEN orderq.shares_capacity(draw, ARRAY[group_id])
               THEN EXISTS (SELECT FROM orderq.goods
                            WHERE entered > 0 AND group_id = ANY (groups) AND (draw_at > draw.draw_at) IS NOT TRUE)
                    OR EXISTS (SELECT FROM orderq.goods
                               WHERE id = ANY (wanted) AND group_id = ANY (groups) AND draw_at = draw.draw_at)
                    OR NOT orderq.may_make_draw(draw, of_queue) END
    ORDER BY draw_at LIMIT 1
$$;
