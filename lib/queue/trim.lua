-- Drops one bounded step of old results. It has no shebang, so that it can tell whether Redis is full.
--
-- The lists kept:accepted and kept:refused hold MessagePack records of a time and the ids answered then, oldest first.
-- The fields "accepted" and "refused" of the state count their ids.
--
-- ARGV    result_ttl in ms, max_results
-- Returns 1 if there may be more to drop
local ttl_ms, limit = tonumber(ARGV[1]), tonumber(ARGV[2])
local YOUNGEST_MS, STEP_IDS, STEP_RECORDS = 5000, 6000, 1000
local now, count = now_ms(), redis.call('HLEN', results)

-- Once full, shed a tenth, so that admission does not stop again at the next intent.
local shed_to = tonumber(redis.call('HGET', state, 'shed_to'))
if is_full() and not shed_to and count > 0 then
    shed_to = math.floor(count * 0.9)
    redis.call('HSET', state, 'shed_to', shed_to)
end
limit = math.min(limit, shed_to or limit)

local ids_left, records_left = STEP_IDS, STEP_RECORDS
local function trim(kind, excess)
    local kept = prefix .. 'kept:' .. kind
    while ids_left > 0 and records_left > 0 do
        local packed = redis.call('LINDEX', kept, 0)
        local age = packed and now - select(2, cmsgpack.unpack_one(packed))
        if not packed or age < YOUNGEST_MS or (age < ttl_ms and excess <= 0) then
            return
        end
        local record = { cmsgpack.unpack(packed) }
        local dropped = age < ttl_ms and math.min(excess, #record - 1) or #record - 1
        excess = excess - call_sliced('HDEL', results, record, 2, 1 + dropped)
        if 1 + dropped == #record then
            redis.call('LPOP', kept)
        else
            redis.call('LSET', kept, 0, cmsgpack.pack(record[1], unpack(record, 2 + dropped)))
        end
        redis.call('HINCRBY', state, kind, -dropped)
        ids_left, records_left = ids_left - dropped, records_left - 1
    end
end

trim('refused', count - limit)
trim('accepted', redis.call('HLEN', results) - (redis.call('HGET', state, 'refused') or 0) - limit)

if ids_left <= 0 or records_left == 0 then
    return 1
end
if shed_to then
    redis.call('HDEL', state, 'shed_to')
end
return 0
