-- Rounded up, so that comparing with a stamp in whole milliseconds is exact. Infinities become years 1970 and 9999.
CREATE FUNCTION orderq.unix_ms(moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN moment IS NOT NULL
                THEN least(greatest(ceil(extract(epoch FROM moment) * 1000), 0), 253402300799000)::bigint END
$$;
