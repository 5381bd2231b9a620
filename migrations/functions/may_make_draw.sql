-- Whether the draw is the queue's to make, once it has settled its backlog. One that nobody has entered goes to the last
-- queue to find that it holds no entry. A queue that has had no worker for an hour, and is not paused, is taken for gone.
CREATE FUNCTION orderq.may_make_draw(draw orderq.draw_secrets, of_queue text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT coalesce(draw.queue = of_queue,
                    NOT EXISTS (SELECT FROM orderq.queues
                                WHERE name <> ALL (draw.passed_by || of_queue)
                                  AND (seen_at > now() - interval '1 hour' OR orderq.is_paused(name))))
$$;
