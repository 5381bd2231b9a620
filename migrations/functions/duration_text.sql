-- As a goods file spells it: 15m, 1h30m.
CREATE FUNCTION orderq.duration_text(seconds numeric) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT nullif(concat(nullif(div(seconds, 86400), 0) || 'd', nullif(div(seconds % 86400, 3600), 0) || 'h',
                         nullif(div(seconds % 3600, 60), 0) || 'm', nullif(trim_scale(seconds % 60), 0) || 's'), '')
$$;
