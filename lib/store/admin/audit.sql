-- Checks goods, orders and the log against each other. It is one statement, so it sees one snapshot, and it takes no
-- lock that a sale would wait for.
WITH held AS (
    SELECT goods_id, sum(units) AS units FROM orderq.holdings GROUP BY goods_id
), limits (goods_id, supply, per_user_limit) AS (
    SELECT id, 'goods ' || id, per_user_limit FROM orderq.goods WHERE per_user_limit IS NOT NULL
    UNION ALL
    SELECT DISTINCT goods.id, 'group ' || groups.id, groups.per_user_limit
    FROM orderq.goods CROSS JOIN unnest(goods.groups) AS group_id JOIN orderq.groups ON groups.id = group_id
    WHERE groups.per_user_limit IS NOT NULL
), faults (fault, subject, detail) AS (
    SELECT 'negative_stock', 'goods ' || id, format('stock is %s', stock)
    FROM orderq.goods WHERE stock < 0

    UNION ALL
    SELECT 'over_capacity', 'group ' || id, format('its goods have sold %s units, of %s offered', sold, offered)
    FROM orderq.groups, orderq.group_sales(id) WHERE sold > offered

    UNION ALL
    SELECT 'sold_mismatch', 'goods ' || id,
           format('sold is %s, but pending and paid orders hold %s units', sold, coalesce(units, 0))
           || CASE WHEN pruned_sold <> 0 THEN format(', and pruned ones held %s', pruned_sold) ELSE '' END
    FROM orderq.goods LEFT JOIN held ON goods_id = id WHERE sold <> coalesce(units, 0) + pruned_sold

    UNION ALL
    SELECT 'missing_goods', 'goods ' || goods_id, format('it has no row, but %s orders name it', count(*))
    FROM orderq.order_items WHERE NOT EXISTS (SELECT FROM orderq.goods WHERE id = goods_id) GROUP BY goods_id

    UNION ALL
    SELECT 'missing_group', 'goods ' || id, format('it names the group %s, which has no row', group_id)
    FROM orderq.goods, unnest(groups) AS group_id WHERE NOT EXISTS (SELECT FROM orderq.groups WHERE id = group_id)

    UNION ALL
    SELECT 'over_limit', 'user ' || user_id,
           format('holds %s units of %s, whose limit is now %s', sum(units), supply, per_user_limit)
    FROM orderq.holdings JOIN limits USING (goods_id)
    GROUP BY user_id, supply, per_user_limit HAVING sum(units) > per_user_limit

    UNION ALL
    SELECT 'entry_mismatch', 'intent ' || coalesce(open.intent_id, entries.intent_id),
           format('by the log it is %s, but its entry is %s', coalesce(open.status, 'not open'),
                  CASE is_standby WHEN true THEN 'on standby' WHEN false THEN 'in a draw' ELSE 'missing' END)
    FROM (SELECT intent_id, user_id, status FROM orderq.order_log AS log
          WHERE status IN ('entered', 'standby')
            AND NOT EXISTS (SELECT FROM orderq.order_log WHERE intent_id = log.intent_id AND step < log.step)) AS open
    FULL JOIN orderq.entries ON (entries.intent_id, entries.user_id) = (open.intent_id, open.user_id)
    WHERE open.status IS DISTINCT FROM CASE is_standby WHEN true THEN 'standby' WHEN false THEN 'entered' END

    UNION ALL
    SELECT 'entry_mismatch', 'goods ' || id,
           format('it counts %s entries in a draw and %s on standby, but has %s and %s', entered, standing_by,
                  coalesce(in_draw, 0), coalesce(on_standby, 0))
    FROM orderq.goods
    LEFT JOIN (SELECT goods_id, count(*) FILTER (WHERE NOT is_standby), count(*) FILTER (WHERE is_standby)
               FROM orderq.entries GROUP BY 1) AS counted (id, in_draw, on_standby) USING (id)
    WHERE (entered, standing_by) <> (coalesce(in_draw, 0), coalesce(on_standby, 0))

    UNION ALL
    SELECT 'basket_mismatch', 'order ' || coalesce(id, order_id),
           CASE WHEN id IS NULL THEN 'it has items, but is no basket' ELSE 'it is a basket with no items' END
    FROM (SELECT id FROM orderq.orders WHERE goods_id IS NULL) AS baskets
    FULL JOIN (SELECT DISTINCT order_id FROM orderq.basket_items) AS filled ON order_id = id
    WHERE id IS NULL OR order_id IS NULL

    UNION ALL
    SELECT CASE WHEN log.intent_id IS NULL THEN 'order_without_decision'
                WHEN orders.id IS NULL THEN 'decision_without_order'
                ELSE 'order_mismatch' END,
           coalesce('order ' || orders.id, 'intent ' || log.intent_id),
           CASE WHEN log.intent_id IS NULL THEN format('the log does not give it to intent %s', orders.intent_id)
                WHEN orders.id IS NULL THEN format('it was accepted as order %s, which does not exist', log.order_id)
                ELSE format('its intent, user, goods and quantity are %s, but the log has %s',
                            (orders.intent_id, orders.user_id, orders.goods_id, orders.quantity),
                            (log.intent_id, log.user_id, log.goods_id, log.quantity)) END
    FROM orderq.orders
    FULL JOIN (SELECT * FROM orderq.order_log WHERE status = 'accepted') AS log ON log.order_id = orders.id
    WHERE (orders.intent_id, orders.user_id, orders.goods_id, orders.quantity)
          IS DISTINCT FROM (log.intent_id, log.user_id, log.goods_id, log.quantity)

    UNION ALL
    SELECT 'status_mismatch', 'order ' || coalesce(closed.id, log.order_id),
           format('it is %s, but by the log it is %s', coalesce(closed.status, 'pending or missing'),
                  coalesce(log.status, 'pending'))
    FROM (SELECT id, status FROM orderq.orders WHERE status <> 'pending') AS closed
    FULL JOIN (SELECT order_id, status FROM orderq.order_log WHERE closes_order) AS log ON log.order_id = closed.id
    WHERE replace(closed.status, 'refunded', 'paid') IS DISTINCT FROM log.status

    UNION ALL
    SELECT 'refund_mismatch', 'order ' || order_id,
           format('%s units of %s are refunded and %s restocked, but by the log %s and %s', coalesce(item.refunded, 0),
                  goods_id, coalesce(item.restocked, 0), coalesce(log.refunded, 0), coalesce(log.restocked, 0))
    FROM (SELECT id AS order_id, goods_id, refunded, restocked FROM orderq.orders WHERE (refunded, restocked) <> (0, 0)
          UNION ALL
          SELECT order_id, goods_id, refunded, restocked FROM orderq.basket_items WHERE (refunded, restocked) <> (0, 0)
    ) AS item
    FULL JOIN (SELECT order_id, asked.goods_id, sum(asked.quantity) AS refunded,
                      sum(asked.quantity * (details -> 'restock')::boolean::integer) AS restocked
               FROM orderq.order_log,
                    jsonb_to_recordset(details -> 'items') AS asked (goods_id text COLLATE "C", quantity integer)
               WHERE status = 'refunded' GROUP BY 1, 2) AS log USING (order_id, goods_id)
    WHERE (item.refunded, item.restocked) IS DISTINCT FROM (log.refunded, log.restocked)

    UNION ALL
    SELECT 'refund_mismatch', 'order ' || id,
           format('it is %s, with %s of its %s units refunded', status, sum(item.refunded), sum(item.quantity))
    FROM orderq.orders JOIN orderq.order_items AS item ON order_id = id
    WHERE id IN (SELECT id FROM orderq.orders WHERE status = 'refunded'
                 UNION SELECT order_id FROM orderq.order_items WHERE refunded <> 0)
    GROUP BY id
    HAVING bool_or(item.refunded > item.quantity)
        OR status <> CASE WHEN bool_and(item.refunded = item.quantity) THEN 'refunded' ELSE 'paid' END
), numbered AS (
    SELECT *, row_number() OVER (PARTITION BY fault ORDER BY subject, detail) AS number,
           count(*) OVER (PARTITION BY fault) AS total
    FROM faults
), listed AS (
    -- A lost table would otherwise give millions of lines.
    SELECT fault, subject, detail, number FROM numbered WHERE number <= 1000
    UNION ALL
    SELECT fault, 'others', format('%s more of this kind', total - 1000), number FROM numbered WHERE number = 1001
)
SELECT coalesce(json_agg(json_build_object('fault', fault, 'subject', subject, 'detail', detail)
                         ORDER BY fault, number), '[]')
FROM listed
