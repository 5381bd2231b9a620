CREATE FUNCTION orderq.write_groups(edits orderq.group_edit[], are_new boolean) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO orderq.groups (id, offered, applied_offered, per_user_limit)
    SELECT (after).id, (after).offered, (after).applied_offered, (after).per_user_limit FROM unnest(edits)
    WHERE CASE WHEN are_new THEN (before).id IS NULL ELSE (before).id IS NOT NULL AND before *<> after END
    ON CONFLICT (id) DO UPDATE
    SET offered = excluded.offered, applied_offered = excluded.applied_offered, per_user_limit = excluded.per_user_limit
$$;
