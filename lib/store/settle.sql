SELECT first_order_id, ordered_at, stocks_left FROM orderq.settle(
    log_intent_ids => $1, log_user_ids => $2, log_goods_ids => $3, log_quantities => $4, log_statuses => $5,
    log_queued_at => $6, log_order_offsets => $7,
    order_log_rows => $8, order_goods => $9, order_metas => $10,
    goods_ids => $11, goods_units => $12, goods_terms => $13, goods_prices => $14::text[]::numeric[],
    goods_pay_within => $15, buyer_user_ids => $16, buyer_goods_ids => $17)
