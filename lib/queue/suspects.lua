#!lua flags=allow-oom
-- Adds to the buyers whom PostgreSQL has rejected in a row, or notes that it rejects everybody.
--
-- ARGV    the database, PostgreSQL's message if this is an outage, and any buyers
-- Returns all such buyers
if not serves(ARGV[1]) then
    return {}
end
if ARGV[2] ~= '' then
    redis.call('HSET', state, 'outage', ARGV[2], 'outage_at', now_ms())
end
for i = 3, #ARGV do
    redis.call('HSET', suspects, ARGV[i], '')
end
return redis.call('HKEYS', suspects)
