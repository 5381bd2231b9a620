-- Comes first in every script. KEYS[1] is "{name}:", which is never a key itself. A Cluster therefore turns the script
-- away whole while the slot migrates, where it might otherwise fail half way, on a key that has already left.
local prefix = KEYS[1]
local queue = string.sub(prefix, 2, -3)      -- list: intents, oldest on the right
local stats = prefix .. 'stats'              -- hash: a counter per status, and in_flight
local results = prefix .. 'results'          -- hash: id -> a worker's reply
local dead = prefix .. 'dead'                -- stream: payload, reason, intent_id, place
local bell = prefix .. 'bell'                -- stream: one entry with next_place, renewed with each acknowledgement
local line = prefix .. 'line'                -- list: the keys of unacknowledged batches, oldest first
local waiting = prefix .. 'waiting'          -- hash: id -> a mark, for what the gate let in
local rejected = prefix .. 'rejected'        -- hash: id -> reply, briefly, for such an intent that became a dead letter
local goods_snapshots = prefix .. 'readings' -- hash: goods -> what the gate knows of it, as JSON
local group_snapshots = prefix .. 'groups'   -- hash: group -> the same
local members = prefix .. 'members'          -- hash: group -> its goods, a line each
local tickets = prefix .. 'tickets'          -- hash: goods -> tickets taken
local hoarded = prefix .. 'hoarded'          -- hash: goods and buyer -> units let in since its tickets ran short
local winners = prefix .. 'winners'          -- hash: pieces of a bitmap of the winners that `results` may lack
local suspects = prefix .. 'suspects'        -- hash: the buyers whom PostgreSQL has rejected since the last order
local stoppages = prefix .. 'stoppages'      -- hash: name -> "began ended", of recent pauses and outages
local cutoffs = prefix .. 'cutoffs'          -- hash: a due draw's time -> the place at which the queue then ended
local workers = prefix .. 'workers'          -- hash: worker -> when it was last seen
local fronts = prefix .. 'fronts'            -- hash: front -> the same, negated if it has left
local paused = prefix .. 'paused'            -- string: when the pause began
local state = prefix .. 'state'              -- hash of single values:
--   database            the one that the queue is bound to
--   epoch, bookmark     how far the snapshots follow that database
--   vouched_at          when a worker last stood by them
--   reached_at          when one last found PostgreSQL writable
--   down_since          the start of an outage that they have seen since then; with down_until
--   full                the name of the latest stoppage for a full disk
--   recalled            the order id up to which `winners` has been rebuilt, or "all"
--   next_place          the place of the queue's oldest entry
--   answered            entries, ever; with rate, sampled and sampled_at
--   told_until          when, on PostgreSQL's clock, a worker last found no entry's decision untold
--   history             when it began, in microseconds; with history_on and step. See history.lua.
--   server, served_at   the worker that decides drawn entries
--   moved_at            when workers last saw the queue moving, empty or paused
--   accepted, refused   ids in the lists for trimming; with shed_to
--   retrying_until      while dead letters are being put back
--   retried             how many of the queue's oldest entries are such letters
--   outage, outage_at   PostgreSQL's message, while it rejects every buyer; with newcomer_at

-- A batch is a hash of count, place, lease, owner, queued_at, demand and retried, and this list of its entries.
local function chunks_of(batch)
    return batch .. ':chunks'
end

-- The ids in `results`, for trimming: pairs of a time and the lines of ids answered then, oldest first. A kind is
-- "accepted" or "refused". An open decision is in neither, and so stays.
local function kept_list(kind)
    return prefix .. 'kept:' .. kind
end

local SLICE = 2000              -- Lua can unpack fewer than 8,000 values
local CALL_BYTES = 1024 * 1024  -- a script stops reading entries once it has this much
local CHUNK_ENTRIES = 250
local LEASE_MS = 3000
local LIVE_MS = 5000            -- for a worker's heartbeat, and its word for the snapshots

local function now_ms()
    local time = redis.call('TIME')
    return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- A time in the future is as suspect as an old one: Redis's clock may have stepped back.
local function is_recent(time, now)
    return time and math.abs(now - time) < LIVE_MS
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

-- Every script of a worker starts with this, which also binds a queue that is new or has lost its binding.
local function serves(database)
    local bound = redis.call('HGET', state, 'database')
    return bound == database or (not bound and redis.call('HSET', state, 'database', database))
end

-- A mark is the position, the purchase's fingerprint, and the stamp that tells this entry from others with its id.
local function make_mark(position, fingerprint, stamp)
    return struct.pack('<I4sc0', position, fingerprint, stamp)
end

local function read_mark(mark)
    local position, fingerprint, rest = struct.unpack('<I4s', mark .. '\0')
    return position, fingerprint, tonumber(string.sub(mark, rest))
end

-- The bitmap is 8 MiB at most, in pieces that exist only once they have a bit set.
local function find_winner_bit(id)
    local hash = redis.sha1hex(id)
    local piece, index = string.sub(hash, 1, 4), tonumber(string.sub(hash, 5, 7), 16) % 1024
    return redis.call('HGET', winners, piece), math.floor(index / 8) + 1, 2 ^ (index % 8), piece
end

local function remember_winners(ids, first, last, step)
    for i = first or 1, last or #ids, step or 1 do
        local bits, at, mask, piece = find_winner_bit(ids[i])
        bits = bits or string.rep('\0', 128)
        local byte = string.char(bit.bor(string.byte(bits, at), mask))
        redis.call('HSET', winners, piece, string.sub(bits, 1, at - 1) .. byte .. string.sub(bits, at + 1))
    end
end

-- Places start from the clock, so that they still rise after Redis has lost everything.
local function next_place(now)
    redis.call('HSETNX', state, 'next_place', now * 1000)
    return tonumber(redis.call('HGET', state, 'next_place'))
end

local function count_in_flight()
    local count = 0
    for _, batch in ipairs(redis.call('LRANGE', line, 0, -1)) do
        count = count + (redis.call('HGET', batch, 'count') or 0)
    end
    return count
end

-- For the age shown to operators only: an entry may have no stamp, or not be JSON.
local function stamp_of(entry)
    local is_json, intent = pcall(cjson.decode, #entry < CALL_BYTES and entry)
    return is_json and type(intent) == 'table' and tonumber(intent.queued_at) or ''
end

local function has_lapsed(batch, now)
    local left = (redis.call('HGET', batch, 'lease') or 0) - now
    return left <= 0 or left > 2 * LEASE_MS
end

local function add_dead_letter(payload, reason, status, id, place)
    redis.call('XADD', dead, '*', 'payload', payload, 'reason', reason, 'intent_id', id, 'place', place)
    redis.call('HINCRBY', stats, status, 1)
end
