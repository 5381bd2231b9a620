-- The default method takes most of the time of an order with a large meta. Rows that are there stay as they are.
DO $$
BEGIN
    ALTER TABLE orderq.orders ALTER meta SET COMPRESSION lz4;
    ALTER TABLE orderq.entries ALTER payload SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN -- PostgreSQL can be built without it
END $$;
