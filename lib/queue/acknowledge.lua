#!lua flags=allow-oom
-- Stores what became of a batch, and forgets it. Only the first call for a batch does anything.
--
-- ARGV    the batch's key, and then sections, each a name, a count of values, and the values:
--           a decision's status   pairs of id and reply, and last the same ids, each ended by a newline
--           "dead"                payload, reason, status, id, reply
--           "readings"            pairs of goods and reading ('' if the goods does not exist)
-- Returns the time, or nil if the batch was already acknowledged
local batch, now = ARGV[1], now_ms()
local count = redis.call('HGET', batch, 'count')
if not count then
    return nil
end
local any_waiting = redis.call('EXISTS', waiting) == 1

local function store_decisions(status, first, last, id_lines)
    if any_waiting then
        local ids = {}
        for i = first, last, 2 do
            ids[(i - first) / 2 + 1] = ARGV[i]
        end
        call_sliced('HDEL', waiting, ids)
    end

    -- Counting new fields counts each id once, however often it is sent or its batch is settled.
    local added = call_sliced('HSET', results, ARGV, first, last)
    if added > 0 then
        local kind = status == 'accepted' and 'accepted' or 'refused'
        redis.call('HINCRBY', stats, status, added)
        redis.call('HINCRBY', state, kind, (last - first + 1) / 2)
        redis.call('RPUSH', kept_list(kind), now, id_lines)
    end
end

local function store_dead_letter(payload, reason, status, id, reply)
    add_dead_letter(payload, reason, status)
    -- If the gate let this very entry in, its sender may be waiting for an answer.
    if string.find(payload, '^' .. STAMPED) and redis.call('HDEL', waiting, id) == 1 then
        redis.call('HSET', rejected, id, reply)
        redis.call('EXPIRE', rejected, 600)
    end
end

local function store_readings(first, last)
    local all, changed, times, removed, now_text = {}, {}, {}, 0, string.format('%d', now)
    for i = first, last, 2 do
        local goods, reading = ARGV[i], ARGV[i + 1]
        all[#all + 1] = goods
        if reading == '' then
            removed = removed + redis.call('HDEL', readings, goods)
        elseif reading_differs(goods, reading) then
            local n = #changed
            changed[n + 1], changed[n + 2], times[n + 1], times[n + 2] = goods, reading, goods, now_text
        end
    end
    call_sliced('HSET', readings, changed)
    call_sliced('HSET', sold_at, times)
    call_sliced('HDEL', tickets, all)
    if #changed + removed > 0 then
        redis.call('HDEL', state, 'digest')
    end
end

local at = 2
while at < #ARGV do
    local section, first = ARGV[at], at + 2
    at = first + ARGV[at + 1]
    if section == 'dead' then
        store_dead_letter(unpack(ARGV, first, at - 1))
    elseif section == 'readings' then
        store_readings(first, at - 1)
    else
        store_decisions(section, first, at - 2, ARGV[at - 1])
    end
end

redis.call('LREM', line, 1, batch)
redis.call('DEL', batch, chunks_of(batch))
redis.call('HINCRBY', state, 'answered', count)
count_in_flight()
return now
