CREATE OR REPLACE VIEW orderq.goods_in_use AS
SELECT goods_id FROM orderq.orders WHERE goods_id IS NOT NULL
UNION ALL
SELECT goods_id FROM orderq.basket_items
UNION ALL
SELECT goods_id FROM orderq.entries;

-- Stands in for a foreign key from orders, which would cost a quarter of the insert rate. A sale in progress updates
-- the goods row before it commits, so these triggers wait for it and then see its orders.
CREATE OR REPLACE FUNCTION orderq.keep_ordered_goods() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    orphan text;
BEGIN
    CASE TG_OP
    WHEN 'DELETE' THEN
        SELECT goods_id INTO orphan FROM orderq.goods_in_use WHERE goods_id IN (SELECT id FROM deleted) LIMIT 1;
    WHEN 'UPDATE' THEN
        SELECT goods_id INTO orphan FROM orderq.goods_in_use WHERE goods_id = OLD.id LIMIT 1;
    ELSE
        SELECT goods_id INTO orphan FROM orderq.goods_in_use LIMIT 1;
    END CASE;
    IF FOUND THEN
        RAISE foreign_key_violation USING
            MESSAGE = format('goods "%s" has orders or entries, so it cannot be deleted or given another id', orphan),
            HINT = 'Set on_sale to false to withdraw it.';
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER keep_on_delete AFTER DELETE ON orderq.goods REFERENCING OLD TABLE AS deleted
    EXECUTE FUNCTION orderq.keep_ordered_goods();
CREATE OR REPLACE TRIGGER keep_on_rename AFTER UPDATE OF id ON orderq.goods FOR EACH ROW WHEN (OLD.id <> NEW.id)
    EXECUTE FUNCTION orderq.keep_ordered_goods();
CREATE OR REPLACE TRIGGER keep_on_truncate AFTER TRUNCATE ON orderq.goods
    EXECUTE FUNCTION orderq.keep_ordered_goods();
