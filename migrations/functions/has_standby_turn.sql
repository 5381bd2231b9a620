-- Whether some entry on the goods' standby list can be served now. It costs one look-up, however long the list.
CREATE FUNCTION orderq.has_standby_turn(goods orderq.goods) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF goods.standing_by = 0 OR goods.stock = 0 OR NOT goods.on_sale OR now() < goods.starts_at THEN
        RETURN false;
    END IF;
    -- After the end, the list is still owed what it could have had before, had a worker been quicker.
    IF now() >= goods.ends_at THEN
        IF goods.ends_at <= greatest(
            goods.freed_at,
            (SELECT max(greatest(shared.freed_at, CASE WHEN shared.offered IS NOT NULL THEN member.freed_at END))
             FROM orderq.groups AS shared JOIN orderq.goods AS member ON member.groups @> ARRAY[shared.id]
             WHERE shared.id = ANY (goods.groups))) THEN
            RETURN false;
        END IF;
    END IF;
    RETURN (SELECT min(quantity) FROM orderq.entries WHERE goods_id = goods.id AND is_standby) <= orderq.available(goods);
END $$;
