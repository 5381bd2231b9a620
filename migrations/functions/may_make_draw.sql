-- Whether the draw is the queue's to make, once it has settled its backlog. One that nobody has entered goes to the last
-- queue to find that it holds no entry.
CREATE FUNCTION orderq.may_make_draw(draw orderq.draw_secrets, of_queue text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT orderq.awaited_queues(draw) <@ ARRAY[of_queue]
$$;
