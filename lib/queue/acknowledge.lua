#!lua flags=allow-oom
-- Stores what became of a batch, and forgets it. Only the first call for a batch does so.
--
-- ARGV    the database, the batch's key, and then sections, each a name, a count of values, and the values:
--           a decision's status   pairs of id and reply, and last the same ids, each ended by a newline
--           "dead"                payload, reason, status, id, place in the batch, stamp, reply
--         and last "snapshots", with what store_snapshots takes
-- Returns the time, or nil if the batch was already acknowledged
if not serves(ARGV[1]) then
    return nil
end
local batch, now = ARGV[2], now_ms()
local count, first_place = unpack(redis.call('HMGET', batch, 'count', 'place'))
local any_waiting = redis.call('EXISTS', waiting) == 1

local function clear_marks(first, last)
    local ids = {}
    for i = first, last, 2 do
        ids[(i - first) / 2 + 1] = ARGV[i]
    end
    call_sliced('HDEL', waiting, ids)
end

local function store_dead_letter(payload, reason, status, id, place, stamp, reply)
    add_dead_letter(payload, reason, status, id, (first_place or 0) + place)

    -- If the gate let this very entry in, its sender may be waiting for an answer.
    local mark = any_waiting and stamp ~= '' and redis.call('HGET', waiting, id)
    if mark and (select(3, read_mark(mark)) or tonumber(stamp)) == tonumber(stamp) then
        redis.call('HDEL', waiting, id)
        redis.call('HSET', rejected, id, reply)
        redis.call('EXPIRE', rejected, 600)
    end
end

local at = 3
while ARGV[at] ~= 'snapshots' do
    local section, first = ARGV[at], at + 2
    at = first + ARGV[at + 1]
    if not count then
        if section == 'accepted' or IS_OPEN[section] then -- Redis may have lost the batch, and these are winners all the same
            remember_winners(ARGV, first, at - 2, 2)
        end
    elseif section == 'dead' then
        store_dead_letter(unpack(ARGV, first, at - 1))
    else
        clear_marks(first, any_waiting and at - 2 or 0)
        store_decisions(section, first, at - 2, ARGV[at - 1], now)
    end
end
if not count then
    return nil
end

store_snapshots(at + 1)
redis.call('XADD', bell, 'MAXLEN', 1, '*', 'next_place', redis.call('HGET', state, 'next_place') or 0)
redis.call('LREM', line, 1, batch)
redis.call('DEL', batch, chunks_of(batch))
redis.call('HINCRBY', state, 'answered', count)
redis.call('HSET', stats, 'in_flight', count_in_flight())
return now
