-- Keep orderq.late_units, whichever way units come back. A sale fires neither.
CREATE OR REPLACE FUNCTION orderq.note_freed_goods() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.standing_by > 0 AND NEW.ends_at <= clock_timestamp() THEN
        IF NEW.on_sale > OLD.on_sale OR NEW.groups <> OLD.groups THEN -- the list gains nothing by its new terms
            PERFORM orderq.count_late_units(NEW.id, NEW.ends_at, '', NEW.stock - owed - coalesce(units, 0))
            FROM (SELECT CASE WHEN OLD.on_sale THEN orderq.standby_units(OLD) ELSE 0 END) AS before (owed)
            LEFT JOIN orderq.late_units ON (goods_id, ends_at, group_id) = (NEW.id, NEW.ends_at, '');
        ELSE
            PERFORM orderq.count_late_units(NEW.id, NEW.ends_at, '', NEW.stock - OLD.stock);
        END IF;
    END IF;
    IF NEW.groups <> OLD.groups OR NEW.groups <> '{}' AND NEW.sold < OLD.sold THEN
        PERFORM orderq.count_late_room(id, OLD.sold * (id = ANY (OLD.groups))::integer
                                           - NEW.sold * (id = ANY (NEW.groups))::integer)
        FROM (SELECT DISTINCT unnest(OLD.groups || NEW.groups) ORDER BY 1) AS either (id);
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE FUNCTION orderq.note_freed_group() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM orderq.count_late_room(NEW.id, coalesce(NEW.offered, 9223372036854775807)
                                           - coalesce(OLD.offered, 9223372036854775807));
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER note_freeing BEFORE UPDATE ON orderq.goods
    FOR EACH ROW WHEN (NEW.sold <= OLD.sold
                       AND (NEW.stock, NEW.sold, NEW.on_sale, NEW.groups) <> (OLD.stock, OLD.sold, OLD.on_sale, OLD.groups))
    EXECUTE FUNCTION orderq.note_freed_goods();
CREATE OR REPLACE TRIGGER note_freeing BEFORE UPDATE ON orderq.groups
    FOR EACH ROW WHEN (NEW.offered IS DISTINCT FROM OLD.offered) EXECUTE FUNCTION orderq.note_freed_group();
