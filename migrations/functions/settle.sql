-- Commits a batch's decisions, or fails whole if anything that they rest on no longer holds:
--   23505  an id is already decided
--   OQ001  a goods or group has too few units, or other rules
--   OQ002  a buyer would pass a limit
-- Goods and groups are touched last, to hold their locks briefly.
CREATE FUNCTION orderq.settle(queue text, decisions orderq.decision_list, orders orderq.order_list,
                              items orderq.item_list, goods orderq.goods_claims, groups orderq.group_claims,
                              limited_buyers text[],
                              OUT first_order_id bigint, OUT ordered_at timestamptz, OUT basket_totals text[],
                              OUT units_left bigint[], OUT revision bigint)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET lock_timeout = '200ms' -- under deadlock_timeout, so that an operator's UPDATE is never a deadlock's victim
AS $$
DECLARE
    order_count integer := cardinality(orders.intent_ids);
BEGIN
    PERFORM orderq.commit_durably(), pg_advisory_xact_lock_shared(hashtext('orderq.settle'), hashtext(queue));
    ordered_at := now();
    IF order_count > 0 THEN
        first_order_id := orderq.deal_order_ids(order_count);
    END IF;

    INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, status, queued_at, details, order_id)
    SELECT unnest(decisions.intent_ids), unnest(decisions.user_ids), unnest(decisions.goods_ids),
           unnest(decisions.quantities), unnest(decisions.statuses), unnest(decisions.queued_at),
           unnest(decisions.details), first_order_id + unnest(decisions.order_offsets);
    IF order_count = 0 THEN
        RETURN;
    END IF;

    basket_totals := orderq.insert_orders(first_order_id, orders, items, goods);
    units_left := orderq.take_claims(goods, groups);
    revision := currval('orderq.revisions');
    IF cardinality(limited_buyers) > 0 THEN
        PERFORM orderq.check_limits(limited_buyers, int8range(first_order_id, first_order_id + order_count));
    END IF;
END $$;
