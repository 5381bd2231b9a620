#!lua flags=allow-oom
-- Stores one page of a reading of all goods. The digest is recorded only if nothing else wrote between the pages; until
-- it is, workers send every goods again.
--
-- ARGV    a token for this sync, goods before this page, goods in all, the digest, and then pairs: goods, reading
-- Returns 1 if the sync should start again at once
local token, before, total = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
if before == 0 then
    redis.call('HSET', state, 'digest', token)
end
call_sliced('HDEL', tickets, store_readings(5, #ARGV))

if redis.call('HGET', state, 'digest') ~= token then
    redis.call('HDEL', state, 'digest')
elseif before + (#ARGV - 4) / 2 == total then
    if redis.call('HLEN', readings) > total then
        redis.call('UNLINK', readings) -- some goods are gone. Goods with no reading pass the gate, so this is safe.
        return 1
    end
    redis.call('HSET', state, 'digest', ARGV[4])
end
return 0
