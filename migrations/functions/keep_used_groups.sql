-- The groups' half of a foreign key from goods.groups.
CREATE OR REPLACE FUNCTION orderq.keep_used_groups() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    member orderq.goods;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        SELECT * INTO member FROM orderq.goods WHERE groups <> '{}' LIMIT 1;
    ELSE
        SELECT * INTO member FROM orderq.goods WHERE groups @> ARRAY[OLD.id] LIMIT 1;
    END IF;
    IF FOUND THEN
        RAISE foreign_key_violation USING
            MESSAGE = format('group "%s" has the goods "%s", so it cannot be deleted or given another id',
                             coalesce(OLD.id, member.groups[1]), member.id);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER keep_on_delete AFTER DELETE ON orderq.groups FOR EACH ROW
    EXECUTE FUNCTION orderq.keep_used_groups();
CREATE OR REPLACE TRIGGER keep_on_rename AFTER UPDATE OF id ON orderq.groups FOR EACH ROW WHEN (OLD.id <> NEW.id)
    EXECUTE FUNCTION orderq.keep_used_groups();
CREATE OR REPLACE TRIGGER keep_on_truncate AFTER TRUNCATE ON orderq.groups
    EXECUTE FUNCTION orderq.keep_used_groups();
