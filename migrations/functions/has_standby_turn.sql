-- Whether some entry on the goods' standby list can be served now. It costs one look-up, however long the list.
CREATE FUNCTION orderq.has_standby_turn(goods orderq.goods) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF goods.standing_by = 0 OR goods.stock = 0 OR NOT goods.on_sale OR now() < goods.starts_at THEN
        RETURN false;
    END IF;
    RETURN (SELECT min(quantity) FROM orderq.entries WHERE goods_id = goods.id AND is_standby) <= orderq.standby_units(goods);
END $$;
