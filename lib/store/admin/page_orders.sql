-- $1: the id to start after. Each may be null: $2, user; $3, goods; $4, status; $5, since; $6, until.
--
-- Returns a row for each match among the next orders, or one without an order if none matches. Filtering after the
-- limit keeps each call short, whatever the planner believes of a table that has just been filled.
WITH page AS MATERIALIZED (
    SELECT id, orders AS it FROM orderq.orders
    WHERE id > $1::bigint AND ($2::text IS NULL OR user_id = $2) ORDER BY id LIMIT 1000
)
SELECT reached, document, (it).meta::text
FROM (SELECT max(id) FROM page) AS ending (reached)
LEFT JOIN (
    SELECT id, it, orderq.describe_order(jsonb_populate_record(it, '{"meta":null}')) AS document FROM page
    WHERE ($3::text IS NULL OR coalesce((it).goods_id = $3, (SELECT true FROM orderq.basket_items
                                                             WHERE order_id = id AND goods_id = $3)))
      AND ($4::text IS NULL OR (it).status = $4)
      AND ($5::timestamptz IS NULL OR (it).created_at >= $5) AND ($6::timestamptz IS NULL OR (it).created_at < $6)
    OFFSET 0
) AS matches ON true
ORDER BY id
