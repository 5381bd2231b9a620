#!lua flags=allow-oom
-- Starts a worker's round of upkeep: it tells what Redis may not know, and learns how far the gate has got.
--
-- ARGV    the database; `answered` and the pause as the worker last saw them; and how long ago each of its sightings of
--         PostgreSQL (down, up and full) began and ended, or ''
-- Returns nil if the queue is bound to another database; or epoch, bookmark, recalled, answered, list_stoppages,
--         tellings, and 1 if another worker has reached PostgreSQL while this one could not
local SHORTEST_OUTAGE_MS = 1000 -- anything less may be the gap between two probes that succeeded

if not serves(ARGV[1]) then
    return nil
end
local now, answered = now_ms(), tonumber(redis.call('HGET', state, 'answered') or 0)

-- A Redis that has lost writes may have lost results, and the pause whose end PostgreSQL is waiting for.
if answered < tonumber(ARGV[2]) then
    redis.call('HDEL', state, 'recalled')
end
if ARGV[3] ~= '' then
    redis.call('HSETNX', stoppages, ARGV[3], string.match(ARGV[3], '%d+'))
end

local function read_period(at)
    return ARGV[at] ~= '' and { began = now - ARGV[at], ended = now - ARGV[at + 1] }
end
local down, up, full = read_period(4), read_period(6), read_period(8)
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
local epoch, bookmark, recalled, tellings = unpack(redis.call('HMGET', state, 'epoch', 'bookmark', 'recalled', 'tellings'))
return { epoch, bookmark, recalled, answered, list_stoppages(now), tellings, is_cut_off and 1 or 0 }
