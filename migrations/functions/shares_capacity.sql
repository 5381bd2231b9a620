-- Whether a goods of the draw is in one of these groups that has a capacity.
CREATE FUNCTION orderq.shares_capacity(draw orderq.draw_secrets, group_ids text[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    capacities text[] := ARRAY(SELECT id FROM orderq.groups WHERE id = ANY (group_ids) AND offered IS NOT NULL);
BEGIN
    RETURN capacities <> '{}' AND EXISTS (SELECT FROM orderq.goods WHERE draw_at = draw.draw_at AND groups && capacities);
END $$;
