-- The units that count in goods.sold and against buyers' limits.
CREATE OR REPLACE VIEW orderq.holdings AS
SELECT id AS order_id, user_id, goods_id, quantity AS units
FROM orderq.orders WHERE status IN ('pending', 'paid') AND goods_id IS NOT NULL
UNION ALL
SELECT id, user_id, items.goods_id, items.quantity
FROM orderq.orders JOIN orderq.basket_items AS items ON order_id = id
WHERE status IN ('pending', 'paid') AND orders.goods_id IS NULL;
