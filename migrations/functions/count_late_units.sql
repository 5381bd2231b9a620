-- Adds to orderq.late_units. Units that are taken away come out of the late ones first.
CREATE FUNCTION orderq.count_late_units(goods_id text, ends_at timestamptz, group_id text, gained numeric) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO orderq.late_units SELECT goods_id, ends_at, group_id, greatest(gained, 0) WHERE gained <> 0
    ON CONFLICT ON CONSTRAINT late_units_pkey DO UPDATE SET units = greatest(late_units.units + gained, 0)
$$;
