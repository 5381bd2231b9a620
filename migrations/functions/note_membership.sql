-- The goods' half of a foreign key from goods.groups. Revising the groups fails the writes that rest on their old
-- members, and makes whoever is deleting one wait for us.
CREATE OR REPLACE FUNCTION orderq.note_membership() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    group_id text;
BEGIN
    FOR group_id IN SELECT DISTINCT unnest(OLD.groups || NEW.groups) ORDER BY 1 LOOP
        UPDATE orderq.groups SET revision = DEFAULT WHERE id = group_id AND revised_in <> pg_current_xact_id();
        IF array_position(NEW.groups, group_id) IS NOT NULL
           AND NOT EXISTS (SELECT FROM orderq.groups WHERE id = group_id) THEN
            RAISE foreign_key_violation USING
                MESSAGE = format('goods "%s" names the unknown group "%s"', NEW.id, group_id),
                HINT = 'Insert it into orderq.groups first.';
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER join_groups AFTER INSERT ON orderq.goods
    FOR EACH ROW WHEN (NEW.groups <> '{}') EXECUTE FUNCTION orderq.note_membership();
CREATE OR REPLACE TRIGGER change_groups AFTER UPDATE OF id, groups ON orderq.goods
    FOR EACH ROW WHEN ((OLD.id, OLD.groups) <> (NEW.id, NEW.groups)) EXECUTE FUNCTION orderq.note_membership();
-- So too for the writes that rest on how much of a capacity is kept for entries.
CREATE OR REPLACE TRIGGER bring_draw AFTER UPDATE OF draw_at, entered ON orderq.goods
    FOR EACH ROW WHEN (NEW.groups <> '{}' AND (NEW.draw_at IS DISTINCT FROM OLD.draw_at OR OLD.entered = 0 AND NEW.entered > 0))
    EXECUTE FUNCTION orderq.note_membership();
CREATE OR REPLACE TRIGGER leave_groups AFTER DELETE ON orderq.goods
    FOR EACH ROW WHEN (OLD.groups <> '{}') EXECUTE FUNCTION orderq.note_membership();
