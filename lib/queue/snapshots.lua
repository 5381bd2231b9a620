-- A second prelude, for the scripts that change what the gate knows.
local SNAPSHOT_KEYS = { goods_snapshots, group_snapshots, members }

local function revisions_of(key)
    return key .. ':revisions'
end

local function remove_snapshot(key, id)
    redis.call('HDEL', key, id)
    redis.call('HDEL', revisions_of(key), id)
    if key == group_snapshots then
        remove_snapshot(members, id)
    end
end

-- From ARGV[at] on: the epoch, and then for each of SNAPSHOT_KEYS a count, and as many triples of id, revision and
-- value. Only a newer revision replaces a value. The goods named are dealt tickets afresh. Returns how many there were.
local function store_snapshots(at)
    local is_comparable, total = ARGV[at] == redis.call('HGET', state, 'epoch'), 0
    at = at + 1
    for _, key in ipairs(SNAPSHOT_KEYS) do
        local count, ids, values, revisions = tonumber(ARGV[at]), {}, {}, {}
        for i = at + 1, at + 3 * count, 3 do
            local id, n = ARGV[i], #values
            ids[#ids + 1] = id
            if ARGV[i + 1] == 'removed' then
                remove_snapshot(key, id)
            elseif is_comparable and ARGV[i + 1] > (redis.call('HGET', revisions_of(key), id) or '') then
                values[n + 1], values[n + 2], revisions[n + 1], revisions[n + 2] = id, ARGV[i + 2], id, ARGV[i + 1]
            end
        end
        call_sliced('HSET', key, values)
        call_sliced('HSET', revisions_of(key), revisions)
        if key == goods_snapshots and call_sliced('HDEL', tickets, ids) > 0 then
            redis.call('UNLINK', hoarded)
        end
        at, total = at + 1 + 3 * count, total + count
    end
    return total
end

-- Workers will send all of them again. Until then the gate keeps the values, unless `values_too`.
local function forget_snapshots(values_too)
    redis.call('HDEL', state, 'bookmark')
    for _, key in ipairs(SNAPSHOT_KEYS) do
        redis.call('UNLINK', revisions_of(key))
        if values_too then
            redis.call('UNLINK', key)
        end
    end
end
