CREATE OR REPLACE VIEW orderq.order_items AS
SELECT id AS order_id, goods_id, quantity, price, refunded FROM orderq.orders WHERE goods_id IS NOT NULL
UNION ALL
SELECT order_id, goods_id, quantity, price, refunded FROM orderq.basket_items;
