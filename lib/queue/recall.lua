#!lua flags=allow-oom
-- Adds one page of the database's winners to the bitmap.
--
-- ARGV    the database, the history, the order id that the page comes after, its last one or "all", and the intents' ids
-- Returns 1, or 0 if that page is not the next, or was read for an earlier history
local history, recalled = unpack(redis.call('HMGET', state, 'history', 'recalled'))
if not serves(ARGV[1]) or history ~= ARGV[2] or (recalled or '0') ~= ARGV[3] then
    return 0
end
remember_winners(ARGV, 5)
redis.call('HSET', state, 'recalled', ARGV[4])
return 1
