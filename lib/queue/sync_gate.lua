#!lua flags=allow-oom
-- Stores one page of a reading of all goods. The digest is recorded only if nothing else wrote between the pages; until
-- it is, workers send every goods again.
--
-- ARGV    a token for this sync, goods before this page, goods in all, the digest, a time before the goods were
--         read, and then pairs: goods, reading
-- Returns 1 if the sync should start again at once
local token, before, total = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local FIRST, read_after, now = 6, tonumber(ARGV[5]), now_ms()
if before == 0 then
    redis.call('HSET', state, 'digest', token)
end
for i = FIRST, #ARGV, 2 do
    local goods, reading = ARGV[i], ARGV[i + 1]
    if reading_differs(goods, reading) then
        local acknowledged_at = tonumber(redis.call('HGET', sold_at, goods) or 0)
        if acknowledged_at >= read_after and acknowledged_at <= now then
            redis.call('HDEL', state, 'digest') -- that reading may be newer than ours; the next sync will tell
        else
            redis.call('HSET', readings, goods, reading)
            redis.call('HDEL', tickets, goods)
        end
    end
end

if redis.call('HGET', state, 'digest') ~= token then
    redis.call('HDEL', state, 'digest')
elseif before + (#ARGV - FIRST + 1) / 2 == total then
    if redis.call('HLEN', readings) > total then
        redis.call('UNLINK', readings, sold_at) -- some goods are gone; those with no reading pass, so this is safe
        return 1
    end
    redis.call('HSET', state, 'digest', ARGV[4])
end
return 0
