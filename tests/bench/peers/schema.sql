-- How the peers write orderq's rows to orderq's tables. They race only with ample stock and distinct ids, so they
-- simply fail on anything else: leaving those cases out can only make them faster.

CREATE SCHEMA peer;
CREATE SEQUENCE peer.order_ids CACHE 1000;

-- Peers call this last, so that the hot row is locked only for the commit.
CREATE FUNCTION peer.take_stock(goods_id text, units bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE orderq.goods SET stock = stock - units, sold = sold + units WHERE id = goods_id AND stock >= units;
    IF NOT FOUND THEN
        RAISE '% is sold out', goods_id;
    END IF;
END $$;

CREATE FUNCTION peer.place_order(intent text, buyer text, wanted text, units integer, queued_ms float8) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH placed AS (
        INSERT INTO orderq.orders (id, intent_id, user_id, goods_id, quantity, price, expires_at)
        SELECT nextval('peer.order_ids'), intent, buyer, wanted, units, price, now() + pay_within
        FROM orderq.goods WHERE id = wanted
        RETURNING id)
    INSERT INTO orderq.order_log (intent_id, user_id, goods_id, quantity, status, order_id, queued_at)
    SELECT intent, buyer, wanted, units, 'accepted', id, to_timestamp(queued_ms / 1000) FROM placed;
    PERFORM peer.take_stock(wanted, units);
END $$;
