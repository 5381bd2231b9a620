-- Gives each draw_at its seed, once and for all. A goods that is moved takes its entries along, and so their queue.
CREATE OR REPLACE FUNCTION orderq.plan_draw() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    its_queue text := (SELECT queue FROM orderq.entries WHERE goods_id = NEW.id AND NOT is_standby LIMIT 1);
BEGIN
    INSERT INTO orderq.draw_secrets (draw_at, seed)
    VALUES (NEW.draw_at, encode(sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())
                                       || uuid_send(gen_random_uuid())), 'hex'))
    ON CONFLICT DO NOTHING;
    UPDATE orderq.draw_secrets SET queue = its_queue WHERE draw_at = NEW.draw_at AND queue IS NULL AND its_queue IS NOT NULL;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER plan_draw AFTER INSERT OR UPDATE OF draw_at ON orderq.goods
    FOR EACH ROW WHEN (NEW.draw_at IS NOT NULL) EXECUTE FUNCTION orderq.plan_draw();
