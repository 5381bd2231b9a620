#!lua flags=allow-oom
-- Notes that a front is alive or has left, or forgets those that are gone. The last to go stays listed until then.
--
-- ARGV    "alive", "leaving" or "forget", and the front's name
-- Returns how many were forgotten
local now, forgotten = now_ms(), 0
if ARGV[1] ~= 'leaving' then
    local seen = redis.call('HGETALL', fronts)
    for i = 1, #seen, 2 do
        if not is_recent(seen[i + 1], now) then
            forgotten = forgotten + redis.call('HDEL', fronts, seen[i])
        end
    end
end
if ARGV[1] ~= 'forget' then
    redis.call('HSET', fronts, ARGV[2], ARGV[1] == 'alive' and now or -now)
end
return forgotten
