-- Drops one bounded step of old results. It has no shebang, so that it can tell whether Redis is full.
--
-- ARGV    result_ttl in ms, max_results
-- Returns 1 if there may be more to drop
local ttl_ms, limit = tonumber(ARGV[1]), tonumber(ARGV[2])
local YOUNGEST_MS, STEP_IDS, STEP_RECORDS = 5000, 2000, 1000
local now = now_ms()

-- The lists may name an id twice, and the hash has open decisions too, so each may count too many.
local function count_final()
    local accepted, refused = unpack(redis.call('HMGET', state, 'accepted', 'refused'))
    return math.min(redis.call('HLEN', results), (accepted or 0) + (refused or 0))
end
local count = count_final()

-- Once full, shed a tenth, so that admission does not stop again at the next intent.
local shed_to = tonumber(redis.call('HGET', state, 'shed_to'))
if is_full() and not shed_to and count > 0 then
    shed_to = math.floor(count * 0.9)
    redis.call('HSET', state, 'shed_to', shed_to)
end
limit = math.min(limit, shed_to or limit)

local ids_left, records_left = STEP_IDS, STEP_RECORDS
local function trim(kind, excess)
    local kept = kept_list(kind)
    while ids_left > 0 and records_left > 0 do
        local age = now - (redis.call('LINDEX', kept, 0) or now)
        if age < YOUNGEST_MS or (age < ttl_ms and excess <= 0) then
            return
        end
        local id_lines, most = redis.call('LINDEX', kept, 1), age < ttl_ms and math.min(excess, ids_left) or ids_left
        local ids, dropped, rest = {}, 0, 1
        while dropped < most and rest <= #id_lines do
            local newline = string.find(id_lines, '\n', rest, true)
            dropped = dropped + 1
            ids[dropped], rest = string.sub(id_lines, rest, newline - 1), newline + 1
        end
        if kind == 'accepted' then
            remember_winners(ids)
        end
        excess = excess - call_sliced('HDEL', results, ids)
        if rest > #id_lines then
            redis.call('LPOP', kept, 2)
        else
            redis.call('LSET', kept, 1, string.sub(id_lines, rest))
        end
        redis.call('HINCRBY', state, kind, -dropped)
        ids_left, records_left = ids_left - dropped, records_left - 1
    end
end

trim('refused', count - limit)
trim('accepted', count_final() - (redis.call('HGET', state, 'refused') or 0) - limit)

if ids_left <= 0 or records_left == 0 then
    return 1
end
if shed_to then
    redis.call('HDEL', state, 'shed_to')
end
return 0
