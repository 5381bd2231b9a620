-- Gives all of a buyer's rows one new pseudonym, and clears the text that may be about them; or changes nothing, if
-- they have `pending_orders` or `open_entries`. lib/sale/pseudonym.h knows the pseudonym's form.
CREATE FUNCTION orderq.erase_user(buyer text, OUT pseudonym text, OUT orders bigint, OUT log_rows bigint,
                                  OUT pending_orders bigint, OUT open_entries bigint)
LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    -- Nothing can add to the log of these while we have them. An order that is newer counts as pending.
    closed bigint[] := ARRAY(SELECT id FROM orderq.orders WHERE user_id = buyer AND status <> 'pending'
                             ORDER BY id FOR NO KEY UPDATE);
    were_entries text[];
BEGIN
    PERFORM orderq.commit_durably();
    pseudonym := 'erased-' || replace(gen_random_uuid()::text, '-', '');

    -- One statement, so that a write which commits meanwhile is missed whole.
    WITH unfinished AS (
        SELECT (SELECT count(*) FROM orderq.orders
                WHERE user_id = buyer AND id NOT IN (SELECT unnest(closed))) AS pending,
               (SELECT count(*) FROM orderq.entries WHERE user_id = buyer) AS open
    ), in_orders AS (
        UPDATE orderq.orders SET user_id = pseudonym, meta = NULL
        WHERE user_id = buyer AND (SELECT pending + open = 0 FROM unfinished) RETURNING id
    ), in_expiries AS (
        DELETE FROM orderq.refused_expiries WHERE order_id IN (SELECT id FROM in_orders)
    ), in_log AS (
        UPDATE orderq.order_log SET user_id = pseudonym, details = nullif(details - 'error', '{}')
        WHERE user_id = buyer AND (SELECT pending + open = 0 FROM unfinished) RETURNING intent_id, step
    )
    SELECT (SELECT count(*) FROM in_orders), (SELECT count(*) FROM in_log), pending, open,
           (SELECT array_agg(intent_id) FROM in_log WHERE step < 0)
    INTO orders, log_rows, pending_orders, open_entries, were_entries FROM unfinished;

    -- A worker may have read such a decision and not yet told Redis, so it is told again after that worker's turn.
    INSERT INTO orderq.untold (queue, intent_ids, due_at)
    SELECT queue, array_agg(DISTINCT intent_id), clock_timestamp() + interval '2 s'
    FROM orderq.untold, unnest(intent_ids) AS intent_id
    WHERE were_entries IS NOT NULL AND told_in IS NULL AND intent_id = ANY (were_entries) GROUP BY queue;
END $$;
