-- $1: the time to prune before; $2: the place in the feed to start after; $3: whether it is a dry run;
-- $4: whether a webhook is configured
SELECT json_build_object('events', events, 'reached', reached::text, 'has_more', has_more,
                         'awaits_webhook', awaits_webhook)
FROM orderq.prune_events($1::timestamptz, $2::bigint[], $3::boolean, $4::boolean)
