-- What stock_is_never_negative is to a goods.
CREATE OR REPLACE FUNCTION orderq.keep_capacity() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sold bigint := (SELECT sales.sold FROM orderq.group_sales(NEW.id) AS sales);
BEGIN
    IF NEW.offered < sold THEN
        RAISE check_violation USING
            MESSAGE = format('group "%s" has sold %s units, so offered cannot be %s', NEW.id, sold, NEW.offered);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER keep_capacity AFTER UPDATE OF offered ON orderq.groups
    FOR EACH ROW WHEN (OLD.offered IS NULL OR NEW.offered < OLD.offered) EXECUTE FUNCTION orderq.keep_capacity();
