-- Locks what a goods file touches: its goods, and the groups that it sets, and that they are in or will be.
CREATE FUNCTION orderq.lock_entries(entries jsonb[]) RETURNS void
LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock('orderq.goods'::regclass::oid::integer, 0); -- what is new has no row to lock
    SELECT orderq.lock_goods(
        ARRAY(SELECT entry ->> 'id' FROM unnest(entries) AS entry WHERE entry ? 'id'),
        ARRAY(SELECT entry ->> 'group' FROM unnest(entries) AS entry WHERE entry ? 'group'
              UNION SELECT jsonb_array_elements_text(entry -> 'groups') FROM unnest(entries) AS entry))
$$;
