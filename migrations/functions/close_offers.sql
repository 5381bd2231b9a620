-- Takes goods off sale for good, and returns them. One that has changed since judge_offers is left out. A sale that
-- is under way rests on on_sale, and so fails.
CREATE FUNCTION orderq.close_offers(goods_ids text[], revisions bigint[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    closed text[];
    draw_times timestamptz[];
BEGIN
    PERFORM orderq.commit_durably();
    SELECT array_agg(id ORDER BY id COLLATE "C"), array_agg(draw_at) INTO closed, draw_times
    FROM (SELECT id, draw_at FROM orderq.goods JOIN unnest(goods_ids, revisions) AS judged (id, revision) USING (id)
          WHERE goods.revision = judged.revision OR pruned_at IS NOT NULL
          ORDER BY goods.id FOR NO KEY UPDATE OF goods) AS unchanged;

    UPDATE orderq.goods SET pruned_at = now(), on_sale = false, draw_at = NULL
    WHERE id = ANY (closed) AND pruned_at IS NULL;
    DELETE FROM orderq.draw_secrets
    WHERE draw_at = ANY (draw_times) AND NOT EXISTS (SELECT FROM orderq.goods WHERE draw_at = draw_secrets.draw_at);
    RETURN coalesce(closed, '{}');
END $$;
