#!lua flags=allow-oom
-- Stores one page of the goods and groups that have changed, and with the last page vouches for all snapshots.
--
-- ARGV    the database; the bookmark that the changes are since, or ''; the new one, or '' if more pages follow; how
--         many goods and groups there are in all; and what store_snapshots takes
-- Returns 1 if all must be sent again
if not serves(ARGV[1]) then
    return 0
end
local since, bookmark, epoch, now = ARGV[2], ARGV[3], ARGV[6], now_ms()
if redis.call('HGET', state, 'epoch') ~= epoch then
    forget_snapshots()
    redis.call('HSET', state, 'epoch', epoch)
end
local changes = store_snapshots(6)

-- If the bookmark has moved, another worker got there first, or Redis has lost writes; the next round will tell.
if bookmark == '' or (redis.call('HGET', state, 'bookmark') or '') ~= since then
    return 0
end
local extra_goods, extra_groups = redis.call('HLEN', goods_snapshots) - ARGV[4], redis.call('HLEN', group_snapshots) - ARGV[5]
if extra_goods ~= 0 or extra_groups ~= 0 then
    forget_snapshots(extra_goods > 0 or extra_groups > 0) -- goods with no snapshot pass, so this is safe
    return 1
end
if changes > 0 or since == '' then
    redis.call('HSET', state, 'bookmark', bookmark)
end
if changes > 0 or math.abs(now - (redis.call('HGET', state, 'vouched_at') or 0)) >= 1000 then
    redis.call('HSET', state, 'vouched_at', now)
end
return 0
