-- Of everything in a goods row, other than its stock, that a decision rests on.
CREATE FUNCTION orderq.rules_digest(goods orderq.goods) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT hash_record_extended(ROW(goods.price, goods.currency, goods.on_sale, goods.starts_at, goods.ends_at,
                                    goods.per_user_limit, goods.pay_within, goods.groups, goods.draw_at, goods.standby), 0)
$$;
