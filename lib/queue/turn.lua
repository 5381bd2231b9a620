#!lua flags=allow-oom
-- Posts what a batch asks for, and tells what the older batches do.
--
-- ARGV    the database, the batch's key, the lease's token, and its demand: a line of "units goods" for each goods
-- Returns "yield" if the batch should be put down: it is no longer ours, an older one has lapsed, or the queue is
--         paused; or else the time, and the demand of each older batch (nil for one that has not posted yet)
local batch, now = ARGV[2], now_ms()
if not serves(ARGV[1]) or redis.call('HGET', batch, 'owner') ~= ARGV[3] or redis.call('EXISTS', paused) == 1 then
    return 'yield'
end
redis.set_repl(redis.REPL_NONE) -- worth no sync: a demand that Redis forgets counts as endless
redis.call('HSETNX', batch, 'demand', ARGV[4])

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
