#!lua flags=no-writes
-- ARGV    goods
-- Returns the time, and the gate's reading of the goods or nil
return { now_ms(), redis.call('HGET', readings, ARGV[1]) }
