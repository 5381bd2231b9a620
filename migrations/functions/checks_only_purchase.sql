-- Whether a check constraint reads nothing that differs between two intents for the same purchase, so that its verdict
-- on one holds for the other. A trigger that may change the row first leaves that open.
CREATE FUNCTION orderq.checks_only_purchase(table_name text, constraint_name text) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT conkey <@ ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = conrelid
                           AND attname IN ('user_id', 'goods_id', 'quantity', 'price', 'currency', 'status'))
           AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = conrelid AND tgtype & 7 = 7) -- before insert, for each row
    FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid
    WHERE conname = constraint_name AND contype = 'c' AND connamespace = 'orderq'::regnamespace
      AND relname = table_name AND relname IN ('orders', 'order_log', 'basket_items')
$$;
