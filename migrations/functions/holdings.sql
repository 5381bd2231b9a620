-- The units that count in goods.sold and against buyers' limits. Refunded ones do, unless they were restocked.
-- OFFSET keeps items from being read first, as a plan made while there were no baskets would go on doing.
CREATE OR REPLACE VIEW orderq.holdings AS
SELECT id AS order_id, user_id, goods_id, quantity - restocked AS units
FROM orderq.orders WHERE status IN ('pending', 'paid', 'refunded') AND quantity > restocked
UNION ALL
SELECT id, user_id, items.goods_id, items.quantity - items.restocked
FROM orderq.orders, LATERAL (SELECT * FROM orderq.basket_items WHERE order_id = id OFFSET 0) AS items
WHERE status IN ('pending', 'paid', 'refunded') AND orders.goods_id IS NULL AND items.quantity > items.restocked;
