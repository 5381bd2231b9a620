#!lua flags=allow-oom
-- Starts a worker's round of upkeep: it tells what Redis may not know, and learns how far the gate has got.
--
-- ARGV    the database; what follow_history takes; the pause as the worker last saw it; how long ago each of its
--         sightings of PostgreSQL (down, up and full) began and ended, or ''; and a history in which it found nothing
--         untold, and when
-- Returns nil if the queue is bound to another database; or what follow_history returns, epoch, bookmark, the order id
--         after which winners are to be recalled now or nil, list_stoppages, 1 if another worker has reached
--         PostgreSQL while this one could not, and told_until
local SHORTEST_OUTAGE_MS = 1000 -- anything less may be the gap between two probes that succeeded

if not serves(ARGV[1]) then
    return nil
end
local history, token = follow_history(ARGV[2], ARGV[3] == 'new')
local now = now_ms()
if ARGV[11] == history then
    redis.call('HSET', state, 'told_until', ARGV[12])
end

-- Redis may have lost the pause whose end PostgreSQL is waiting for.
if ARGV[4] ~= '' then
    redis.call('HSETNX', stoppages, ARGV[4], string.match(ARGV[4], '%d+'))
end

-- A live worker that this history has not heard from may still be making winners on a deposed primary.
local function awaits_worker()
    for _, seen_at in ipairs(redis.call('HVALS', workers)) do
        if is_recent(seen_at, now) and tonumber(seen_at) < math.floor(history / 1000) then
            return true
        end
    end
end

local function read_period(at)
    return ARGV[at] ~= '' and { began = now - ARGV[at], ended = now - ARGV[at + 1] }
end
local down, up, full = read_period(5), read_period(7), read_period(9)
local reached_at, since, till = unpack(redis.call('HMGET', state, 'reached_at', 'down_since', 'down_until'))
reached_at = tonumber(reached_at) or 0

-- An outage counts only while no worker gets through, so it is a stoppage only once one does, and can say since when.
if down and down.ended > reached_at then
    since, till = math.min(since or now, math.max(down.began, reached_at)), math.max(till or 0, down.ended)
    redis.call('HSET', state, 'down_since', since, 'down_until', till)
end
if up then
    local ended = since and math.min(till, up.began)
    if since and ended - since >= SHORTEST_OUTAGE_MS then
        redis.call('HSET', stoppages, string.format('outage %d', since), string.format('%d %d', since, ended))
    end
    redis.call('HDEL', state, 'down_since', 'down_until')
    redis.call('HSET', state, 'reached_at', up.ended)
end

-- A full disk is the server's own word, which no probe gainsays. Reports that overlap are one stoppage.
if full then
    local name = redis.call('HGET', state, 'full')
    local began, ended = string.match(name and redis.call('HGET', stoppages, name) or '', '(%d+) (%d+)')
    if not began or full.began > tonumber(ended) then
        name, began = string.format('full %d', full.began), full.began
        redis.call('HSET', state, 'full', name)
    end
    redis.call('HSET', stoppages, name, string.format('%d %d', began, math.max(ended or 0, full.ended)))
end

local is_cut_off = down and not up and reached_at - down.began >= SHORTEST_OUTAGE_MS
local epoch, bookmark, recalled, told_until =
    unpack(redis.call('HMGET', state, 'epoch', 'bookmark', 'recalled', 'told_until'))
local recall_after = recalled ~= 'all' and not awaits_worker() and (recalled or 0)
return { history, token, epoch, bookmark, recall_after, list_stoppages(now), is_cut_off and 1 or 0, told_until }
