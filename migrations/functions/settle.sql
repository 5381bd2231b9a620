-- Commits a batch's decisions, or fails whole if anything that they rest on no longer holds:
--   23505  an id is already decided, or a buyer has an open entry
--   OQ001  a goods or group has too few units or places, or other rules
--   OQ002  a buyer would pass a limit
--   OQ003  entries must be served first
-- `source` is where the batch came from: "queue", or as pick_entries names it. Goods and groups are touched last, to
-- hold their locks briefly.
CREATE FUNCTION orderq.settle(queue text, source text, decisions orderq.decision_list, orders orderq.order_list,
                              items orderq.item_list, entries orderq.entry_list, goods orderq.goods_claims,
                              groups orderq.group_claims, limited_buyers text[], is_trial boolean DEFAULT false,
                              OUT first_order_id bigint, OUT ordered_at timestamptz, OUT basket_totals text[],
                              OUT units_left bigint[], OUT revisions bigint[])
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET lock_timeout = '200ms' -- under deadlock_timeout, so that an operator's UPDATE is never a deadlock's victim
AS $$
DECLARE
    order_count integer := cardinality(orders.intent_ids);
    entry_count integer := cardinality(entries.intent_ids);
    contested text[] := goods.ids; -- the goods whose units or places this takes
    touched text[] := goods.ids;
BEGIN
    PERFORM orderq.commit_durably(), pg_advisory_xact_lock_shared(hashtext('orderq.settle'), hashtext(queue));
    IF source <> 'queue' AND orderq.is_paused(queue) THEN -- a batch from the queue has its lease for that
        RAISE SQLSTATE 'OQ001' USING MESSAGE = 'the queue is paused';
    END IF;
    ordered_at := now();
    IF order_count + entry_count > 0 THEN
        first_order_id := orderq.deal_order_ids(order_count + entry_count);
    END IF;

    INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, status, queued_at, details, order_id, step)
    SELECT unnest(decisions.intent_ids), unnest(decisions.user_ids), unnest(decisions.goods_ids),
           unnest(decisions.quantities), unnest(decisions.statuses), unnest(decisions.queued_at),
           unnest(decisions.details), first_order_id + unnest(decisions.order_offsets), unnest(decisions.steps);
    IF order_count + entry_count = 0 THEN
        RETURN;
    END IF;
    IF order_count > 0 THEN
        basket_totals := orderq.insert_orders(first_order_id, orders, items, goods);
    END IF;

    IF entry_count > 0 THEN
        SELECT touched || array_agg(id), contested || array_agg(id) FILTER (WHERE takes_place) INTO touched, contested
        FROM (SELECT id, bool_or(position IS NOT NULL)
              FROM unnest(entries.goods_ids, entries.positions) AS entry (id, position) GROUP BY id) AS each (id, takes_place);
    END IF;
    PERFORM orderq.lock_goods(touched);
    IF source IN ('queue', 'draw') AND NOT is_trial THEN
        PERFORM orderq.check_lists_are_served(source, contested, goods.units, groups.ids);
    END IF;

    IF order_count > 0 THEN
        SELECT * INTO units_left, revisions FROM orderq.take_claims(goods, groups);
    END IF;
    IF cardinality(limited_buyers) > 0 THEN
        PERFORM orderq.check_limits(limited_buyers, int8range(first_order_id, first_order_id + order_count));
    END IF;
    IF entry_count > 0 THEN
        IF source = 'queue' THEN
            PERFORM orderq.open_entries(queue, first_order_id + order_count, entries);
        ELSE
            PERFORM orderq.close_entries(entries.intent_ids, entries.user_ids, entries.goods_ids, entries.positions,
                                         first_order_id + order_count);
        END IF;
        PERFORM orderq.take_places(entries.goods_ids, entries.positions);
    END IF;
END $$;
