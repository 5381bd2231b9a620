ALTER TABLE orderq.goods
    ADD pruned_at timestamptz,                 -- see keep_pruned_goods
    ADD pruned_sold bigint NOT NULL DEFAULT 0; -- the part of `sold` whose orders have been pruned
