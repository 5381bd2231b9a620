-- A second prelude, for the scripts that store decisions.
local IS_OPEN = { entered = true, standby = true }

-- The pairs of id and reply in ARGV[first..last] for which `replaces(stored reply or false, reply)` is true.
local function select_pairs(first, last, replaces)
    local selected = {}
    for i = first, last, 2 do
        if replaces(redis.call('HGET', results, ARGV[i]), ARGV[i + 1]) then
            selected[#selected + 1], selected[#selected + 2] = ARGV[i], ARGV[i + 1]
        end
    end
    return selected
end

-- Stores the pairs of id and reply in ARGV[first..last], all of one status. A final decision replaces an open one, and
-- standby replaces entered; never the other way round. Each is counted once, however often it is stored.
-- Returns how many were new.
local function store_decisions(status, first, last, id_lines, now, were_entries)
    local added
    if IS_OPEN[status] or were_entries then
        local news = select_pairs(first, last, function(stored, reply)
            return not stored or stored ~= reply and (not IS_OPEN[status] or cjson.decode(stored).status == 'entered')
        end)
        call_sliced('HSET', results, news)
        added = #news / 2
    else
        added = call_sliced('HSET', results, ARGV, first, last)
    end

    if added > 0 then
        redis.call('HINCRBY', stats, status, added)
    end
    if added > 0 and status == 'accepted' then
        redis.call('DEL', suspects)
    end
    if (added > 0 or were_entries) and not IS_OPEN[status] then
        local kind = status == 'accepted' and 'accepted' or 'refused'
        redis.call('HINCRBY', state, kind, (last - first + 1) / 2)
        redis.call('RPUSH', kept_list(kind), now, id_lines)
    end
    return added
end
