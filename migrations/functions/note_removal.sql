-- Lets the gate drop just these. It notices any other removal by counting, and then has everything sent again.
CREATE OR REPLACE FUNCTION orderq.note_removal() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM orderq.removals
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM orderq.removals WHERE removed_at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED));
    INSERT INTO orderq.removals (is_group, id) SELECT TG_TABLE_NAME = 'groups', id FROM deleted;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER note_removal AFTER DELETE ON orderq.goods REFERENCING OLD TABLE AS deleted
    EXECUTE FUNCTION orderq.note_removal();
CREATE OR REPLACE TRIGGER note_removal AFTER DELETE ON orderq.groups REFERENCING OLD TABLE AS deleted
    EXECUTE FUNCTION orderq.note_removal();
