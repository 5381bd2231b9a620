CREATE FUNCTION orderq.instant_text(moment timestamptz) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN isfinite(moment) THEN (to_json(moment AT TIME ZONE 'UTC') #>> '{}') || 'Z' ELSE moment::text END
$$;
