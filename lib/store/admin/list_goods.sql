SELECT coalesce(json_agg(orderq.describe_goods(goods) ORDER BY id), '[]') FROM orderq.goods
