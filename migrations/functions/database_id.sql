-- The same in a standby or any other physical copy, and different in a restored dump, even one restored in place.
CREATE FUNCTION orderq.database_id() RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat_ws('/', (pg_control_system()).system_identifier,
                     (SELECT oid FROM pg_database WHERE datname = current_database()), to_regclass('orderq.orders')::oid);
END $$;
