-- The groups whose capacity is kept for those of these draws that wait only for the queue's backlog, each with its
-- draw's position in the array. Once a draw is made, check_lists_are_served takes over.
CREATE FUNCTION orderq.find_drawn_groups(of_queue text, draws_ms bigint[]) RETURNS TABLE (draw integer, group_id text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    SELECT DISTINCT array_position(draws_ms, orderq.unix_ms(due.draw_at)), groups.id
    FROM orderq.draw_secrets AS due JOIN orderq.goods USING (draw_at) JOIN orderq.groups ON groups.id = ANY (goods.groups)
    WHERE orderq.unix_ms(due.draw_at) = ANY (draws_ms) AND orderq.is_draw_due(due) AND groups.offered IS NOT NULL
      AND coalesce(due.queue = of_queue, of_queue <> ALL (due.passed_by))
$$;
