-- `revision` tells the newer of two snapshots of a row, and `revised_in` whether the gate has seen this one.
CREATE OR REPLACE FUNCTION orderq.note_revision() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    -- Every name is qualified, because setting search_path would cost more than the rest, for each goods of each sale.
    NEW.revision := pg_catalog.nextval('orderq.revisions');
    NEW.revised_in := pg_catalog.pg_current_xact_id();
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER note_revision BEFORE INSERT OR UPDATE ON orderq.goods
    FOR EACH ROW EXECUTE FUNCTION orderq.note_revision();
CREATE OR REPLACE TRIGGER note_revision BEFORE INSERT OR UPDATE ON orderq.groups
    FOR EACH ROW EXECUTE FUNCTION orderq.note_revision();
ALTER TABLE orderq.goods ENABLE ALWAYS TRIGGER note_revision;
ALTER TABLE orderq.groups ENABLE ALWAYS TRIGGER note_revision;
