-- $1: the time to prune before; $2: queue.result_ttl in ms. There are no offers if the time is later than `latest`.
SELECT json_build_object('latest', orderq.instant_text(date_trunc('second', latest)), 'offers', CASE
    WHEN $1::timestamptz <= latest THEN (SELECT coalesce(json_agg(offer ORDER BY id COLLATE "C"), '[]')
                                         FROM orderq.judge_offers($1) AS offer) END)
FROM (SELECT now() - $2::bigint * interval '1 ms') AS promise (latest)
