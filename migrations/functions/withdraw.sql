-- Makes an open entry's decision `withdrawn`, and returns the decision's status afterwards.
CREATE OR REPLACE FUNCTION orderq.withdraw(intent_id text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    first orderq.order_log;
    goods text;
BEGIN
    SELECT * INTO first FROM orderq.order_log AS log WHERE log.intent_id = withdraw.intent_id AND step = 0;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = format('there is no decision on intent "%s"', intent_id);
    END IF;

    -- The log's key settles a race with the entry's turn.
    INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, queued_at, details, status, step)
    SELECT first.intent_id, first.user_id, first.goods_id, first.quantity, first.queued_at,
           nullif(first.details - 'position', '{}'), 'withdrawn', -2
    WHERE first.status IN ('entered', 'standby')
    ON CONFLICT ON CONSTRAINT one_decision_per_intent DO NOTHING;
    IF FOUND THEN
        goods := coalesce(first.goods_id, first.details #>> '{items, 0, goods_id}');
        PERFORM orderq.commit_durably(), orderq.lock_goods(ARRAY[goods]);
        PERFORM orderq.close_entries(ARRAY[first.intent_id], ARRAY[first.user_id], ARRAY[goods], '{}', NULL);
    END IF;
    RETURN (SELECT status FROM orderq.order_log AS log WHERE log.intent_id = first.intent_id ORDER BY step LIMIT 1);
END $$;
