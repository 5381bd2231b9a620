-- The pages that the queue may decide. Only those of a draw that is under way are left to the draw's own queue.
CREATE FUNCTION orderq.pages_for(of_queue text) RETURNS SETOF orderq.draw_pages
LANGUAGE sql STABLE AS $$
    SELECT * FROM orderq.draw_pages AS page
    WHERE of_queue IS NOT NULL
      AND NOT EXISTS (SELECT FROM orderq.draw_secrets JOIN orderq.goods USING (draw_at)
                      WHERE draw_at = page.draw_at AND NOT is_finished AND queue <> of_queue)
$$;
