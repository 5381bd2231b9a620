#!lua flags=allow-oom
-- Drops the results of orders that are about to be pruned.
--
-- ARGV    at most SLICE winners' ids
-- Returns how many had one
local count = 0
for n, reply in ipairs(redis.call('HMGET', results, unpack(ARGV))) do
    if reply then
        remember_winners(ARGV, n, n) -- its order may yet be kept
        count = count + redis.call('HDEL', results, ARGV[n])
    end
end
return count
