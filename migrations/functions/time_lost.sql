-- How much of the time since `since` the clock for holds stood still.
CREATE FUNCTION orderq.time_lost(stopped tstzmultirange, since timestamptz) RETURNS interval
LANGUAGE sql STABLE AS $$
    SELECT make_interval(secs => sum(extract(epoch FROM upper(lost) - lower(lost))))
    FROM unnest(stopped * tstzmultirange(tstzrange(since, NULL))) AS lost
$$;
