-- The queues whose backlog may yet hold an entry for the draw: its own, or if nobody has entered it, all that have not
-- looked. A queue that has had no worker for an hour, and is not paused, is taken for gone.
CREATE FUNCTION orderq.awaited_queues(draw orderq.draw_secrets) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN draw.queue IS NOT NULL THEN ARRAY[draw.queue]
                ELSE ARRAY(SELECT name FROM orderq.queues
                           WHERE name <> ALL (draw.passed_by)
                             AND (seen_at > now() - interval '1 hour' OR orderq.is_paused(name))
                           ORDER BY seen_at) END
$$;
