-- By `freed_at`, a list that has ended tells the units that came back in time from those that did not.
CREATE OR REPLACE FUNCTION orderq.note_freeing() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    NEW.freed_at := pg_catalog.clock_timestamp();
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER note_freeing BEFORE UPDATE ON orderq.goods
    FOR EACH ROW WHEN (NEW.stock > OLD.stock OR NEW.on_sale > OLD.on_sale OR NEW.groups <> OLD.groups)
    EXECUTE FUNCTION orderq.note_freeing();
CREATE OR REPLACE TRIGGER note_freeing BEFORE UPDATE ON orderq.groups
    FOR EACH ROW WHEN (coalesce(NEW.offered > OLD.offered, OLD.offered IS NOT NULL)) EXECUTE FUNCTION orderq.note_freeing();
