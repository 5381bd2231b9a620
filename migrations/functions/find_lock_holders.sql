-- The transactions that hold what a worker needs, other than those known to be young or to be waiting themselves. One is
-- known by its lock on a table, by its mark on a row, or by who waits for it. PostgreSQL hides the age of another role's.
CREATE FUNCTION orderq.find_lock_holders()
RETURNS TABLE (transaction text, pid integer, application text, age_s bigint, holds text)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    holder record;
    goods_ids text[];
    group_ids text[];
BEGIN
    FOR holder IN
        WITH locks AS MATERIALIZED (
            SELECT pg_locks.*, relname FROM pg_locks
            LEFT JOIN pg_class ON pg_class.oid = relation AND relnamespace = 'orderq'::regnamespace AND relkind = 'r'
                              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        ), users AS (
            SELECT virtualtransaction, pid, bool_or(NOT granted) AS is_waiting,
                   array_agg(transactionid) FILTER (WHERE locktype = 'transactionid') AS xids,
                   bool_or(relname IN ('goods', 'groups') AND mode IN ('RowShareLock', 'RowExclusiveLock')) AS may_hold_rows,
                   string_agg(DISTINCT 'the table orderq.' || relname, ', ') FILTER (
                       WHERE locktype = 'relation' AND mode ~ '^(Share|ShareRowExclusive|Exclusive|AccessExclusive)Lock$') AS tables
            FROM locks GROUP BY 1, 2 HAVING count(relname) > 0
        ), waits AS MATERIALIZED (
            SELECT pid AS waiter, unnest(pg_blocking_pids(pid)) AS blocker FROM users WHERE is_waiting
        )
        SELECT users.*, nullif(application_name, '') AS application, floor(extract(epoch FROM now() - xact_start)) AS age_s,
               users.pid IN (SELECT blocker FROM waits) AS is_awaited,
               ARRAY(SELECT format('(%s,%s)', page, tuple)::tid FROM waits JOIN locks ON locks.pid = waiter
                     WHERE blocker = users.pid AND locktype = 'tuple' AND relname = 'goods') AS awaited_goods
        FROM users LEFT JOIN pg_stat_activity USING (pid)
        WHERE NOT is_waiting AND pid IS DISTINCT FROM pg_backend_pid() AND (pid IS NULL OR usename IS NOT NULL)
          AND CASE application_name WHEN 'orderq-worker' THEN xact_start < now() - interval '5 s' -- its own deadline
                                    ELSE coalesce(xact_start < now() - interval '2 s', true) END
        ORDER BY xact_start
    LOOP
        goods_ids := '{}';
        group_ids := '{}';
        BEGIN
            IF holder.may_hold_rows THEN
                -- A foreign key marks a row too, but keeps no worker out.
                goods_ids := orderq.find_locked_goods(ARRAY(
                    SELECT id FROM orderq.goods WHERE xmax = ANY (holder.xids) OR ctid = ANY (holder.awaited_goods)
                    ORDER BY id LIMIT 6));
                group_ids := ARRAY(SELECT id FROM orderq.groups WHERE xmax = ANY (holder.xids) ORDER BY id LIMIT 6);
            END IF;
        EXCEPTION WHEN lock_not_available THEN
            NULL; -- whoever holds the table is listed for that
        END;
        holds := nullif(concat_ws(' and ', holder.tables,
            'the goods ' || nullif(array_to_string(goods_ids[:5], ', '), '') || CASE WHEN goods_ids[6] IS NULL THEN '' ELSE ', ...' END,
            'the group ' || nullif(array_to_string(group_ids[:5], ', '), '') || CASE WHEN group_ids[6] IS NULL THEN '' ELSE ', ...' END), '');
        IF holds IS NOT NULL OR holder.is_awaited THEN
            RETURN QUERY VALUES (holder.virtualtransaction, holder.pid, holder.application, holder.age_s::bigint, holds);
        END IF;
    END LOOP;
END $$;
