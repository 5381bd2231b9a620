-- Records a queue's recent stoppages, or that they have grown or ended. Times are relative, as clocks differ.
CREATE FUNCTION orderq.note_stoppages(of_queue text, names text[], began_ms_ago bigint[], lengths_ms bigint[])
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    news record;
BEGIN
    FOR news IN SELECT told.* FROM unnest(names, began_ms_ago, lengths_ms) AS told (name, ms_ago, length_ms)
                LEFT JOIN orderq.stoppages AS known ON (known.queue, known.name) = (of_queue, told.name)
                WHERE known.name IS NULL OR told.length_ms > coalesce(known.length_ms, -1) LOOP
        PERFORM orderq.commit_durably(), pg_advisory_xact_lock(hashtext('orderq.expire'));
        INSERT INTO orderq.stoppages VALUES (of_queue, news.name, now() - news.ms_ago * interval '1 ms', news.length_ms)
        ON CONFLICT (queue, name) DO UPDATE SET length_ms = greatest(stoppages.length_ms, excluded.length_ms);
        DELETE FROM orderq.deadline_sweep;
        INSERT INTO orderq.deadline_sweep VALUES ('-infinity');
    END LOOP;
END $$;
