#!lua flags=allow-oom
-- An operator's changes, which must work when Redis is full.
--
-- ARGV    "pause" or "resume"; or "retry" or "drop", and the first and last id of a range of dead letters
-- Returns how many changes it made; one call takes a bounded number of dead letters
local action = ARGV[1]
if action == 'pause' then
    return redis.call('SETNX', paused, now_ms())
elseif action == 'resume' then
    return redis.call('DEL', paused)
end

local letters = redis.call('XRANGE', dead, ARGV[2], ARGV[3], 'COUNT', 200)
for _, letter in ipairs(letters) do
    if action == 'retry' then
        redis.call('LPUSH', queue, letter[2][2])
    end
    redis.call('XDEL', dead, letter[1])
end
return #letters
