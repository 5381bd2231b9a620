ALTER TABLE orderq.goods ADD last_pruned_order_id bigint; -- see find_lacking_orders
