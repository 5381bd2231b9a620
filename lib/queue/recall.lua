#!lua flags=allow-oom
-- Adds one page of the database's winners to the bitmap.
--
-- ARGV    the database, the order id that the page comes after, its last one or "all", and the intents' ids
-- Returns 1, or 0 if that page is not the next
if not serves(ARGV[1]) or (redis.call('HGET', state, 'recalled') or '0') ~= ARGV[2] then
    return 0
end
remember_winners(ARGV, 4)
redis.call('HSET', state, 'recalled', ARGV[3])
return 1
