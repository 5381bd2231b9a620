-- Removes the intents that were finally refused before that time, from some pages of the log. It goes by pages because
-- an index on time would slow every sale. `reached` is null at the end.
CREATE FUNCTION orderq.prune_refusals(before timestamptz, from_page bigint, is_dry boolean,
                                      OUT refusals integer, OUT reached bigint)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    end_page bigint := from_page + 100;
    refused text[] := ARRAY(
        SELECT intent_id FROM orderq.order_log
        WHERE ctid >= format('(%s,0)', from_page)::tid AND ctid < format('(%s,0)', end_page)::tid
          AND created_at < before AND order_id IS NULL AND status NOT IN ('entered', 'standby')
          -- Redis would otherwise say for ever that the entry is open.
          AND (step = 0 OR intent_id NOT IN (SELECT unnest(intent_ids) FROM orderq.untold
                                             WHERE told_in IS NULL AND due_at < before)));
BEGIN
    IF NOT is_dry THEN
        DELETE FROM orderq.order_log WHERE intent_id = ANY (refused);
    END IF;
    refusals := cardinality(refused);
    IF end_page * current_setting('block_size')::bigint < pg_relation_size('orderq.order_log') THEN
        reached := end_page;
    END IF;
END $$;
