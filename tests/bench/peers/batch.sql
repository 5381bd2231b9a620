-- A batch in one set-based statement. The decrement reads what the inserts return, which makes it run last.
WITH intents AS (
    SELECT nextval('peer.order_ids') AS order_id, *
    FROM (SELECT unnest($1::text[]) AS id, unnest($2::text[]) AS user_id, unnest($3::text[]) AS goods_id,
                 unnest($4::integer[]) AS quantity, unnest($5::float8[]) AS queued_ms) AS batch
), logged AS (
    INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, status, order_id, queued_at)
    SELECT id, user_id, goods_id, quantity, 'accepted', order_id, to_timestamp(queued_ms / 1000) FROM intents
    RETURNING 1
), placed AS (
    INSERT INTO orderq.orders (id, intent_id, user_id, goods_id, quantity, price, expires_at)
    SELECT order_id, intents.id, user_id, goods_id, quantity, price, now() + pay_within
    FROM intents JOIN orderq.goods ON goods.id = goods_id
    RETURNING goods_id, quantity
)
SELECT peer.take_stock(goods_id, sum(quantity)) FROM placed WHERE (SELECT count(*) FROM logged) > 0
GROUP BY goods_id ORDER BY goods_id
