-- Comes first in every script. KEYS[1] is "{name}:", which is never a key itself. A Cluster therefore turns the script
-- away whole while the slot migrates, where it might otherwise fail half way, on a key that has already left.
local prefix = KEYS[1]
local queue = string.sub(prefix, 2, -3) -- list: intents, oldest on the right
local stats = prefix .. 'stats'         -- hash: a counter per status, and in_flight
local results = prefix .. 'results'     -- hash: id -> a worker's reply
local dead = prefix .. 'dead'           -- stream: payload, reason
local line = prefix .. 'line'           -- list: the keys of unacknowledged batches, oldest first
local waiting = prefix .. 'waiting'     -- hash: id -> a MARK, for what the gate let in
local rejected = prefix .. 'rejected'   -- hash: id -> reply, briefly, for such an intent that became a dead letter
local readings = prefix .. 'readings'   -- hash: goods -> its last reading, as JSON
local sold_at = prefix .. 'sold_at'     -- hash: goods -> when an acknowledgement last changed its reading
local tickets = prefix .. 'tickets'     -- hash: goods -> tickets taken
local workers = prefix .. 'workers'     -- hash: worker -> when it was last seen
local state = prefix .. 'state'         -- hash: answered, rate, digest, and the counts of trimming
local paused = prefix .. 'paused'       -- exists while paused

-- A batch is a hash of count, lease, queued_at and demand, and this list of its entries.
local function chunks_of(batch)
    return batch .. ':chunks'
end

-- The ids in `results`, for trimming: pairs of a time and the lines of ids answered then, oldest first. A kind is
-- "accepted" or "refused", and the state's field of that name counts its ids.
local function kept_list(kind)
    return prefix .. 'kept:' .. kind
end

local STAMPED = '{"queued_at":' -- how the gate starts each entry
local MARK = '<I4c0'            -- a waiting mark: the position in four bytes, and the purchase
local SLICE = 2000              -- Lua can unpack fewer than 8,000 values

local function now_ms()
    local time = redis.call('TIME')
    return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Runs `command key ...` over list[first..last] in slices, and returns the sum of the replies.
local function call_sliced(command, key, list, first, last)
    local sum = 0
    last = last or #list
    for i = first or 1, last, SLICE do
        sum = sum + redis.call(command, key, unpack(list, i, math.min(i + SLICE - 1, last)))
    end
    return sum
end

-- Only for a script without a shebang, which Redis stops at its first write if that needs memory, and never after.
local function is_full()
    local probe = redis.pcall('SET', prefix, '', 'XX')
    if not (probe and probe.err) then
        return false
    elseif not string.find(probe.err, '^OOM') then
        error(probe)
    end
    redis.call('DEL', prefix)
    return true
end

-- Whether a reply or a waiting mark is about this user, goods and quantity. An empty purchase matches any.
local function is_same_purchase(text, purchase)
    if purchase == '' then
        return true
    end
    local _, last = string.find(text, purchase, 1, true)
    return last and not string.find(text, '^%d', last + 1)
end

local function position_in(mark)
    return (struct.unpack('<I4', mark))
end

local function count_in_flight()
    local count = 0
    for _, batch in ipairs(redis.call('LRANGE', line, 0, -1)) do
        count = count + (redis.call('HGET', batch, 'count') or 0)
    end
    redis.call('HSET', stats, 'in_flight', count)
end

-- For the age shown to operators only: an entry may have no stamp, or only seem to.
local function stamp_of(entry)
    return string.match(entry, '"queued_at"%s*:%s*"?(%d+)') or ''
end

local function has_lapsed(batch, now)
    return tonumber(redis.call('HGET', batch, 'lease') or 0) <= now
end

local function add_dead_letter(payload, reason, status)
    redis.call('XADD', dead, '*', 'payload', payload, 'reason', reason)
    redis.call('HINCRBY', stats, status, 1)
end

local function reading_differs(goods, reading)
    return (redis.call('HGET', readings, goods) or '') ~= reading
end
