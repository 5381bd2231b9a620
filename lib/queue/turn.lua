#!lua flags=allow-oom
-- Posts what a batch asks for, and tells what the older batches do.
--
-- ARGV    the batch's key, and its demand: a line of "units goods" for each goods
-- Returns "yield" if the batch should be put down: it is acknowledged, an older one has lapsed, or the queue is paused;
--         or else the time, and the demand of each older batch (nil for one that has not posted yet)
local batch, now = ARGV[1], now_ms()
if redis.call('EXISTS', batch) == 0 or redis.call('EXISTS', paused) == 1 then
    return 'yield'
end
redis.call('HSETNX', batch, 'demand', ARGV[2])

local turn = { now }
for _, older in ipairs(redis.call('LRANGE', line, 0, -1)) do
    if older == batch then
        break
    elseif has_lapsed(older, now) then
        return 'yield'
    end
    turn[#turn + 1] = redis.call('HGET', older, 'demand')
end
return turn
