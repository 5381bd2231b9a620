-- $1: order id. meta goes as text, so that no JSON parser on the way rounds its numbers.
SELECT json_object_agg(key, CASE WHEN key = 'meta' THEN to_json(nullif(value::text, 'null')) ELSE value END)
FROM json_each(orderq.read_order($1::bigint, awaits_standby => false)::json)
