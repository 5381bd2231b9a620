-- Checks a caller's [{"goods_id", "quantity"}], and returns it with one item for each goods, sorted. Null stays null.
CREATE FUNCTION orderq.sum_items(items jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF nullif(items, 'null') IS NULL THEN
        RETURN NULL;
    ELSIF jsonb_typeof(items) <> 'array' OR items = '[]' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'items must be a list of at least one item';
    ELSIF EXISTS (SELECT FROM jsonb_array_elements(items) AS item
                  WHERE CASE WHEN jsonb_typeof(item -> 'goods_id') IN ('string', 'number')
                             THEN item - '{goods_id, quantity}'::text[] <> '{}'
                                  OR item ->> 'quantity' !~ '^[1-9][0-9]{0,17}(\.0+)?$'
                             ELSE true END) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'each item must have a goods_id, perhaps a quantity that is a whole number from 1, and no more';
    END IF;
    RETURN (SELECT jsonb_agg(summed ORDER BY goods_id)
            FROM (SELECT goods_id, trunc(sum(coalesce(quantity, 1))) AS quantity
                  FROM jsonb_to_recordset(items) AS item (goods_id text COLLATE "C", quantity numeric)
                  GROUP BY goods_id) AS summed);
END $$;
