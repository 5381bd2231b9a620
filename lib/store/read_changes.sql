-- $1 to $5: as orderq.list_changes takes them. There is always a row, if only for the columns after the supply's.
SELECT supply.*, epoch, after_goods, after_group, bookmark::text, goods_count, group_count, now(),
       current_setting('transaction_read_only')::boolean,
       CASE WHEN row_number() OVER () = 1 THEN removed_goods END, CASE WHEN row_number() OVER () = 1 THEN removed_groups END
FROM orderq.list_changes($1, $2, $3, $4, $5) AS page
LEFT JOIN LATERAL orderq.read_supplies(page.goods_ids, page.group_ids, '{}', '{}') AS supply ON true
