-- The log no longer knows who bought a pruned goods, so if it sold again a replayed intent would get a second order.
-- Its row stays, because its `sold` counts against its groups, and its id must not be used afresh.
CREATE OR REPLACE FUNCTION orderq.keep_pruned_goods() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'DELETE' OR NEW.id <> OLD.id THEN
        RAISE foreign_key_violation USING
            MESSAGE = format('goods "%s" has been pruned, so it cannot be deleted or given another id', OLD.id);
    ELSIF NEW.on_sale THEN
        RAISE WARNING 'goods "%" has been pruned, so it stays off sale', OLD.id
            USING HINT = 'Offer it under a new id.';
    END IF;
    NEW.pruned_at := OLD.pruned_at;
    NEW.on_sale := false;
    NEW.draw_at := NULL;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER keep_pruned BEFORE DELETE OR UPDATE OF id, on_sale, draw_at, pruned_at ON orderq.goods
    FOR EACH ROW WHEN (OLD.pruned_at IS NOT NULL) EXECUTE FUNCTION orderq.keep_pruned_goods();
