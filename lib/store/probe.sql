-- Whether the database is read-only. It fails under the stop before wraparound. It takes no lock, and no transaction id
-- until that stop is near, so an idle database stays idle.
SELECT current_setting('transaction_read_only')::boolean,
       CASE WHEN max(age(datfrozenxid)) > 2000000000 THEN pg_current_xact_id()::text END
FROM pg_catalog.pg_database
