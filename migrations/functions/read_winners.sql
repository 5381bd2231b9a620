-- One page of the intents that have an order or an open entry, for a gate that has forgotten them. An entry that moves
-- on gets a higher id, and so is not missed.
CREATE FUNCTION orderq.read_winners(after_id bigint, at_most integer) RETURNS TABLE (id bigint, intent_id text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    (SELECT id, intent_id FROM orderq.orders WHERE id > after_id ORDER BY id LIMIT at_most)
    UNION ALL
    (SELECT id, intent_id FROM orderq.entries WHERE id > after_id ORDER BY id LIMIT at_most)
    ORDER BY id LIMIT at_most
$$;
