-- The seed is a secret from everyone but the owner until the draw is made.
CREATE OR REPLACE VIEW orderq.draws WITH (security_barrier) AS
SELECT draw_at, seed_hash, CASE WHEN is_made OR has_table_privilege('orderq.draw_secrets', 'SELECT') THEN seed END AS seed
FROM orderq.draw_secrets
WHERE is_made OR EXISTS (SELECT FROM orderq.goods WHERE goods.draw_at = draw_secrets.draw_at);
