-- $1: a queue's name. Ends a pause that Redis has lost, and so will never report as ended.
SELECT orderq.note_stoppages($1, array_agg(name), array_agg(0::bigint),
                             array_agg(orderq.unix_ms(now()) - orderq.unix_ms(began_at)))
FROM orderq.stoppages WHERE queue = $1 AND length_ms IS NULL
