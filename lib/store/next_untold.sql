-- $1 to $4: as orderq.next_untold takes them. There is always a row, and only the first has the ids.
SELECT decision.*, CASE WHEN row_number() OVER () = 1 THEN untold.ids END
FROM orderq.next_untold($1, $2, $3, $4) AS untold
LEFT JOIN LATERAL orderq.read_decisions(untold.intent_ids, awaits_standby => true) AS decision ON true
