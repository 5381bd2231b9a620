-- For orderq.health: a goods with entries whose turn has come, if no entry is decided while it is watched. Nothing
-- records when a turn came, so only watching tells a wait from a stall.
CREATE FUNCTION orderq.find_unserved_entries() RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
    until CONSTANT timestamptz := clock_timestamp() + interval '2 s';
    last_decided CONSTANT bigint := (SELECT coalesce(max(id), 0) FROM orderq.untold);
    waiting json;
BEGIN
    LOOP
        SELECT json_build_object('goods_id', id, 'queue', queue) INTO waiting
        FROM (SELECT id FROM orderq.goods
              WHERE (entered > 0 OR standing_by > 0)
                AND (orderq.has_drawn_entries(goods) OR orderq.is_list_due(goods))
              OFFSET 0) AS due,
             LATERAL (SELECT queue FROM orderq.entries WHERE goods_id = due.id ORDER BY user_id LIMIT 1) AS entry
        WHERE NOT orderq.is_paused(queue) ORDER BY id LIMIT 1;
        IF waiting IS NULL OR (SELECT max(id) FROM orderq.untold) > last_decided THEN
            RETURN NULL;
        ELSIF clock_timestamp() >= until THEN
            RETURN waiting;
        END IF;
        PERFORM pg_sleep(0.05);
    END LOOP;
END $$;
