-- The units that count in goods.sold and against buyers' limits. Refunded ones do, unless they were restocked.
CREATE OR REPLACE VIEW orderq.holdings AS
SELECT id AS order_id, user_id, goods_id, quantity - restocked AS units
FROM orderq.orders WHERE status IN ('pending', 'paid', 'refunded') AND quantity > restocked
UNION ALL
SELECT id, user_id, items.goods_id, items.quantity - items.restocked
FROM orderq.orders JOIN orderq.basket_items AS items ON order_id = id
WHERE status IN ('pending', 'paid', 'refunded') AND orders.goods_id IS NULL AND items.quantity > items.restocked;
