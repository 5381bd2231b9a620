#!lua flags=no-writes
-- What the gate knows of one goods, or of a page of a group's.
--
-- ARGV    "goods" or "group", its id, how many of a group's goods to pass over, and the most to return
-- Returns nil if it knows of no such; or the time, when the snapshots were last vouched for, whether more goods follow,
--         and for each goods its id, its snapshot and those of its groups
local lines = ARGV[1] == 'group' and redis.call('HGET', members, ARGV[2])
    or ARGV[1] == 'goods' and redis.call('HEXISTS', goods_snapshots, ARGV[2]) == 1 and ARGV[2]
if not lines then
    return nil
end

local found, number, first, last = {}, 0, ARGV[3] + 1, ARGV[3] + ARGV[4]
for id in string.gmatch(lines, '[^\n]+') do
    number = number + 1
    if number > last then
        break
    end
    local snapshot = number >= first and redis.call('HGET', goods_snapshots, id)
    if snapshot then
        local groups = cjson.decode(snapshot).groups
        found[#found + 1] = { id, snapshot, groups and redis.call('HMGET', group_snapshots, unpack(groups)) or {} }
    end
end
return { now_ms(), redis.call('HGET', state, 'vouched_at'), number > last and 1 or 0, found }
