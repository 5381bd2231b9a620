-- The small tables that would otherwise only grow.
CREATE FUNCTION orderq.prune_leftovers(before timestamptz) RETURNS void
LANGUAGE sql AS $$
    DELETE FROM orderq.stoppages -- an order is owed only what came after it was made
    WHERE began_at + length_ms * interval '1 ms'
          < least(before, (SELECT min(created_at) FROM orderq.orders WHERE status = 'pending' AND expires_at IS NOT NULL));
    DELETE FROM orderq.draw_secrets -- of draws that were moved or called off
    WHERE draw_at < before AND NOT is_made AND NOT EXISTS (SELECT FROM orderq.goods WHERE draw_at = draw_secrets.draw_at);
    DELETE FROM orderq.untold WHERE due_at < before AND told_in IS NOT NULL;
    DELETE FROM orderq.queues -- that may_make_draw no longer waits for; a worker would enter its queue again
    WHERE seen_at < least(before, now() - interval '1 hour') AND NOT orderq.is_paused(name);
$$;
