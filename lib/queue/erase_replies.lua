#!lua flags=allow-oom
-- Replaces stored replies, but for any that has changed since it was read.
--
-- ARGV    "results" or "rejected", and triples of id, the reply as it was read, and the one to replace it
-- Returns how many it replaced
local replies, count = prefix .. ARGV[1], 0
for i = 2, #ARGV, 3 do
    if redis.call('HGET', replies, ARGV[i]) == ARGV[i + 1] then
        redis.call('HSET', replies, ARGV[i], ARGV[i + 2])
        count = count + 1
    end
end
return count
