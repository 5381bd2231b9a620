-- The ids from `low` to `high` of the orders that have an event after that place in the feed, and perhaps others.
CREATE FUNCTION orderq.orders_in_feed(low bigint, high bigint, after bigint[]) RETURNS int8multirange
LANGUAGE sql STABLE AS $$
    SELECT coalesce(range_agg(int8range(first_order_id, first_order_id + order_count)), '{}') FROM orderq.events
    WHERE first_order_id BETWEEN low - 20000 AND high -- a row spans one write at most, and so worker.batch_size
      AND orderq.feed_place(last_id, serial) > after
$$;

-- Those of these goods that share a group's limit with a goods that is on sale, or will be.
CREATE FUNCTION orderq.goods_under_live_limits(goods_ids text[]) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT coalesce(array_agg(member), '{}')
    FROM (SELECT group_id, array_agg(goods.id) AS members
          FROM orderq.goods CROSS JOIN unnest(goods.groups) AS group_id JOIN orderq.groups ON groups.id = group_id
          WHERE goods.id = ANY (goods_ids) AND groups.per_user_limit IS NOT NULL GROUP BY 1) AS limits,
         unnest(members) AS member
    WHERE EXISTS (SELECT FROM orderq.goods WHERE groups @> ARRAY[group_id] AND on_sale
                    AND coalesce(ends_at > now(), true) OFFSET 0)
$$;

-- Of the next orders after `after_id`, those that may go with these goods; and how many of the goods' must stay.
CREATE FUNCTION orderq.pick_old_orders(before timestamptz, goods_ids text[], feed_start bigint[], after_id bigint,
                                       OUT reached bigint, OUT ids bigint[], OUT intent_ids text[],
                                       OUT kept_for_limits bigint, OUT kept_for_baskets bigint,
                                       OUT kept_for_events bigint)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
DECLARE
    -- One may have been reopened, or have joined the group, since judge_offers.
    limited text[] := orderq.goods_under_live_limits(goods_ids);
    low bigint;
    in_feed int8multirange;
BEGIN
    SELECT min(id), max(id) INTO low, reached
    FROM (SELECT id FROM orderq.orders WHERE id > after_id ORDER BY id LIMIT 2000) AS page;
    in_feed := orderq.orders_in_feed(low, reached, feed_start);

    WITH baskets AS (
        SELECT order_id AS id, bool_or(is_closed) AS has_closed, bool_and(is_closed) AS has_only_closed,
               bool_or(goods_id = ANY (limited)) AS has_limited
        FROM (SELECT order_id, goods_id, goods_id IN (SELECT unnest(goods_ids)) AS is_closed FROM orderq.basket_items
              WHERE order_id BETWEEN low AND reached) AS items
        GROUP BY 1
    ), judged AS (
        SELECT id, intent_id,
               CASE WHEN goods_id = ANY (limited) OR id IN (SELECT id FROM baskets WHERE has_limited) THEN 'limit'
                    WHEN id IN (SELECT id FROM baskets WHERE NOT has_only_closed) THEN 'basket'
                    WHEN id <@ in_feed OR greatest(created_at, paid_at) >= before THEN 'event' END AS kept_for
        FROM orderq.orders
        WHERE id BETWEEN low AND reached
          AND (goods_id IN (SELECT unnest(goods_ids)) OR id IN (SELECT id FROM baskets WHERE has_closed))
    )
    SELECT array_agg(id) FILTER (WHERE kept_for IS NULL), array_agg(intent_id) FILTER (WHERE kept_for IS NULL),
           count(*) FILTER (WHERE kept_for = 'limit'), count(*) FILTER (WHERE kept_for = 'basket'),
           count(*) FILTER (WHERE kept_for = 'event')
    INTO ids, intent_ids, kept_for_limits, kept_for_baskets, kept_for_events FROM judged;
END $$;

-- Removes picked orders with their items and their log, but for any that has had an event since. Returns how many.
CREATE FUNCTION orderq.prune_orders(order_ids bigint[]) RETURNS integer
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    in_feed int8multirange;
    goods_ids text[];
    their_units bigint[];
    last_order_ids bigint[];
    removed integer;
BEGIN
    PERFORM FROM orderq.orders WHERE id = ANY (order_ids) ORDER BY id FOR UPDATE;
    SELECT orderq.orders_in_feed(min(id), max(id), '{0,0}') INTO in_feed FROM unnest(order_ids) AS id;

    WITH gone AS (
        DELETE FROM orderq.orders WHERE id = ANY (order_ids) AND NOT id <@ in_feed RETURNING id, intent_id, goods_id
    ), items AS (
        DELETE FROM orderq.basket_items WHERE order_id = ANY (ARRAY(SELECT id FROM gone)) RETURNING order_id, goods_id
    ), steps AS (
        DELETE FROM orderq.order_log WHERE intent_id = ANY (ARRAY(SELECT intent_id FROM gone))
    )
    SELECT array_agg(goods_id), array_agg(coalesce(units, 0)), array_agg(last_order_id), (SELECT count(*) FROM gone)
    INTO goods_ids, their_units, last_order_ids, removed
    FROM (SELECT goods_id, max(id) AS last_order_id
          FROM (SELECT id, goods_id FROM gone WHERE goods_id IS NOT NULL UNION ALL TABLE items) AS ordered
          GROUP BY 1) AS latest
    LEFT JOIN (SELECT goods_id, sum(units) AS units FROM orderq.holdings -- as they were before this statement
               WHERE order_id = ANY (ARRAY(SELECT id FROM gone)) GROUP BY 1) AS held USING (goods_id);

    PERFORM FROM orderq.goods WHERE id = ANY (goods_ids) ORDER BY id FOR NO KEY UPDATE;
    UPDATE orderq.goods
    SET pruned_sold = pruned_sold + gone.units,
        last_pruned_order_id = greatest(last_pruned_order_id, gone.last_order_id)
    FROM unnest(goods_ids, their_units, last_order_ids) AS gone (id, units, last_order_id) WHERE goods.id = gone.id;
    RETURN removed;
END $$;
