SELECT first_order_id, ordered_at, stocks_left FROM orderq.settle(
    log_intent_ids => $1, log_user_ids => $2, log_goods_ids => $3, log_quantities => $4, log_statuses => $5,
    log_queued_at => $6, log_order_offsets => $7,
    order_intent_ids => $8, order_user_ids => $9, order_goods => $10, order_quantities => $11, order_metas => $12,
    goods_ids => $13, goods_units => $14, goods_terms => $15, goods_prices => $16::text[]::numeric[],
    goods_pay_within => $17, buyer_user_ids => $18, buyer_goods_ids => $19)
