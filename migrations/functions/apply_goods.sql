-- Applies every entry of a goods file, or none. An entry has the keys that the file gave it, and "line". Returns
--   changes   [{id, change, fields}], which were made only if the other two are empty
--   mistakes  [{line, message}]: the file is wrong
--   refusals  [{line, message}]: the sale has gone too far for it
--   notes     [message]: an `offered` that is as it was last applied, and so undoes no restock
CREATE FUNCTION orderq.apply_goods(entries jsonb, dry_run boolean) RETURNS json
LANGUAGE plpgsql SET lock_timeout = '2s' SET jit = off SET enable_seqscan = off AS $$
DECLARE
    changed orderq.goods[];
    changes json;
    mistakes json;
    refusals json;
    notes json;
BEGIN
    IF NOT dry_run THEN
        PERFORM orderq.commit_durably();
        PERFORM pg_advisory_xact_lock('orderq.goods'::regclass::oid::integer, 0); -- a new goods has no row to lock
        PERFORM orderq.lock_goods(ARRAY(SELECT jsonb_array_elements(entries) ->> 'id'));
    END IF;

    WITH merged AS MATERIALIZED (
        SELECT position, entry, goods.id IS NULL AS is_new, goods AS before,
               jsonb_populate_record(goods, entry || jsonb_build_object(
                   'sold', coalesce(goods.sold, 0),
                   'stock', coalesce(nullif((entry -> 'offered')::bigint, goods.applied_offered)
                                     - coalesce(goods.sold, 0), goods.stock),
                   'applied_offered', coalesce((entry -> 'offered')::bigint, goods.applied_offered),
                   'on_sale', coalesce((entry -> 'on_sale')::boolean, goods.on_sale, true))) AS after
        FROM jsonb_array_elements(entries) WITH ORDINALITY AS file (entry, position)
        LEFT JOIN orderq.goods ON goods.id = entry ->> 'id'
    ), judged AS MATERIALIZED (
        SELECT entry -> 'line' AS line, is_new, after, is_new OR before *<> after AS differs,
               CASE WHEN is_new OR before *<> after
                    THEN (SELECT json_object_agg(key, change) FROM orderq.describe_changes(before, after))
               END AS fields,
               CASE WHEN is_new AND NOT entry ?& '{name, price, offered}'
                    THEN format('"%s" is new, so it needs a name, a price and offered', (after).id)
                    WHEN entry ?| '{starts_at, ends_at}' AND (after).ends_at <= (after).starts_at
                    THEN format('ends_at of "%s" (%s) must be later than starts_at (%s)', (after).id,
                                orderq.instant_text((after).ends_at), orderq.instant_text((after).starts_at))
               END AS mistake,
               CASE WHEN (after).stock < 0
                    THEN format('"%s" has sold %s units, so offered cannot be %s', (after).id, (after).sold,
                                entry -> 'offered')
               END AS refusal,
               CASE WHEN (entry -> 'offered')::bigint <> (after).stock + (after).sold
                    THEN format('offered of "%s" is still %s in the file, so its stock is left alone; they differ, '
                                'as %s are offered by now', (after).id, entry -> 'offered', (after).stock + (after).sold)
               END AS note
        FROM (SELECT * FROM merged ORDER BY position) AS in_file_order
    )
    SELECT array_agg(after) FILTER (WHERE differs),
           json_agg(json_build_object('id', (after).id, 'change', CASE WHEN is_new THEN 'created' ELSE 'updated' END,
                                      'fields', fields)) FILTER (WHERE fields IS NOT NULL),
           json_agg(json_build_object('line', line, 'message', mistake)) FILTER (WHERE mistake IS NOT NULL),
           json_agg(json_build_object('line', line, 'message', refusal)) FILTER (WHERE refusal IS NOT NULL),
           json_agg(note) FILTER (WHERE note IS NOT NULL)
    INTO changed, changes, mistakes, refusals, notes FROM judged;

    IF NOT dry_run AND mistakes IS NULL AND refusals IS NULL THEN
        INSERT INTO orderq.goods (id, name, sku, price, on_sale, stock, sold, applied_offered, starts_at, ends_at,
                                  per_user_limit, pay_within)
        SELECT id, name, sku, price, on_sale, stock, sold, applied_offered, starts_at, ends_at, per_user_limit, pay_within
        FROM unnest(changed)
        ON CONFLICT (id) DO UPDATE
        SET name = excluded.name, sku = excluded.sku, price = excluded.price, on_sale = excluded.on_sale,
            stock = excluded.stock + excluded.sold - goods.sold, starts_at = excluded.starts_at,
            ends_at = excluded.ends_at, per_user_limit = excluded.per_user_limit, pay_within = excluded.pay_within,
            applied_offered = excluded.applied_offered;
    END IF;
    RETURN json_build_object('changes', coalesce(changes, '[]'), 'mistakes', coalesce(mistakes, '[]'),
                             'refusals', coalesce(refusals, '[]'), 'notes', coalesce(notes, '[]'));
END $$;
