#!lua flags=allow-oom
-- Notes where the queue ends for each draw whose time has just passed, and chooses the worker who decides drawn entries.
--
-- ARGV    the database, this worker's name, and for each due draw its time and "ours" if it awaits this queue
-- Returns whether that is this worker; and if the queue has settled all that it held for one of its draws, that
--         draw's time and cutoff
if not serves(ARGV[1]) then
    return { 0 }
end
local worker, now, depth = ARGV[2], now_ms(), redis.call('LLEN', queue)
local oldest_batch = redis.call('LINDEX', line, 0)
local unsettled = oldest_batch and tonumber(redis.call('HGET', oldest_batch, 'place') or 0)
    or depth > 0 and next_place(now) or math.huge

local is_due, ready, cutoff = {}, nil, nil
for i = 3, #ARGV, 2 do
    local draw = ARGV[i]
    if now >= tonumber(draw) then -- by the clock that stamps intents
        is_due[draw] = true
        redis.call('HSETNX', cutoffs, draw, next_place(now) + depth)
        local place = redis.call('HGET', cutoffs, draw)
        if ARGV[i + 1] == 'ours' and tonumber(place) <= unsettled then
            ready, cutoff = draw, place
        end
    end
end
for _, draw in ipairs(redis.call('HKEYS', cutoffs)) do
    if not is_due[draw] and tonumber(draw) < now - LIVE_MS then -- another worker may know of a newer one
        redis.call('HDEL', cutoffs, draw)
    end
end

local server, served_at = unpack(redis.call('HMGET', state, 'server', 'served_at'))
local silent_ms = math.abs(now - (served_at or 0))
if redis.call('EXISTS', paused) == 1 or (server ~= worker and silent_ms < LEASE_MS) then
    return { 0 }
elseif silent_ms >= LEASE_MS / 3 then
    redis.call('HSET', state, 'server', worker, 'served_at', now)
end
return { 1, ready, cutoff }
