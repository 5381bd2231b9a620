-- What orderq-admin calls to show and change goods. A change waits only briefly for a lock, because the goods that it
-- has locked already cannot be sold meanwhile.

CREATE FUNCTION orderq.instant_text(moment timestamptz) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN isfinite(moment) THEN (to_json(moment AT TIME ZONE 'UTC') #>> '{}') || 'Z' ELSE moment::text END;

-- As a goods file spells it: 15m, 1h30m.
CREATE FUNCTION orderq.duration_text(seconds numeric) RETURNS text
LANGUAGE sql STABLE
RETURN nullif(concat(nullif(div(seconds, 86400), 0) || 'd', nullif(div(seconds % 86400, 3600), 0) || 'h',
                     nullif(div(seconds % 3600, 60), 0) || 'm', nullif(trim_scale(seconds % 60), 0) || 's'), '');

CREATE FUNCTION orderq.describe_goods(goods orderq.goods) RETURNS json
LANGUAGE sql STABLE
RETURN json_build_object(
    'id', goods.id, 'name', goods.name, 'sku', goods.sku, 'price', goods.price::text,
    'offered', goods.stock + goods.sold, 'sold', goods.sold, 'stock', goods.stock, 'on_sale', goods.on_sale,
    'starts_at', orderq.instant_text(goods.starts_at), 'ends_at', orderq.instant_text(goods.ends_at),
    'per_user_limit', goods.per_user_limit, 'pay_within', orderq.duration_text(extract(epoch FROM goods.pay_within)));

-- The differences that a goods file can make, each as {"from": "199.00", "to": "179.00"}.
CREATE FUNCTION orderq.describe_changes(before orderq.goods, after orderq.goods) RETURNS TABLE (key text, change json)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT key, json_build_object('from', was, 'to', becomes)
    FROM ROWS FROM (json_each(orderq.describe_goods(before)), json_each(orderq.describe_goods(after)))
        AS field (key, was, same_key, becomes)
    WHERE key NOT IN ('id', 'sold', 'stock') AND was::text <> becomes::text;
END;

-- Applies every entry of a goods file, or none. An entry has the keys that the file gave it, and "line". Returns
--   changes   [{id, change, fields}], which were made only if the other two are empty
--   mistakes  [{line, message}]: the file is wrong
--   refusals  [{line, message}]: the sale has gone too far for it
CREATE FUNCTION orderq.apply_goods(entries jsonb, dry_run boolean) RETURNS json
LANGUAGE plpgsql SET lock_timeout = '2s' SET jit = off SET enable_seqscan = off AS $$
DECLARE
    changed orderq.goods[];
    changes json;
    mistakes json;
    refusals json;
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
                   'stock', coalesce((entry -> 'offered')::bigint - coalesce(goods.sold, 0), goods.stock),
                   'on_sale', coalesce((entry -> 'on_sale')::boolean, goods.on_sale, true))) AS after
        FROM jsonb_array_elements(entries) WITH ORDINALITY AS file (entry, position)
        LEFT JOIN orderq.goods ON goods.id = entry ->> 'id'
    ), judged AS MATERIALIZED (
        SELECT entry -> 'line' AS line, is_new, after,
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
               END AS refusal
        FROM (SELECT * FROM merged ORDER BY position) AS in_file_order
    )
    SELECT array_agg(after) FILTER (WHERE fields IS NOT NULL),
           json_agg(json_build_object('id', (after).id, 'change', CASE WHEN is_new THEN 'created' ELSE 'updated' END,
                                      'fields', fields)) FILTER (WHERE fields IS NOT NULL),
           json_agg(json_build_object('line', line, 'message', mistake)) FILTER (WHERE mistake IS NOT NULL),
           json_agg(json_build_object('line', line, 'message', refusal)) FILTER (WHERE refusal IS NOT NULL)
    INTO changed, changes, mistakes, refusals FROM judged;

    IF NOT dry_run AND mistakes IS NULL AND refusals IS NULL THEN
        INSERT INTO orderq.goods SELECT * FROM unnest(changed)
        ON CONFLICT (id) DO UPDATE
        SET name = excluded.name, sku = excluded.sku, price = excluded.price, on_sale = excluded.on_sale,
            stock = excluded.stock + excluded.sold - goods.sold, starts_at = excluded.starts_at,
            ends_at = excluded.ends_at, per_user_limit = excluded.per_user_limit, pay_within = excluded.pay_within;
    END IF;
    RETURN json_build_object('changes', coalesce(changes, '[]'), 'mistakes', coalesce(mistakes, '[]'),
                             'refusals', coalesce(refusals, '[]'));
END $$;

-- Returns the goods afterwards, or null if there is none.
CREATE FUNCTION orderq.restock(goods_id text, units bigint) RETURNS json
LANGUAGE sql SET lock_timeout = '2s'
BEGIN ATOMIC
    SELECT orderq.commit_durably();
    UPDATE orderq.goods SET stock = stock + units WHERE id = goods_id RETURNING orderq.describe_goods(goods);
END;

REVOKE ALL ON FUNCTION orderq.instant_text, orderq.duration_text, orderq.describe_goods, orderq.describe_changes,
    orderq.apply_goods, orderq.restock FROM PUBLIC;
