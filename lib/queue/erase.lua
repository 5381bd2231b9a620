#!lua flags=allow-oom
-- The steps of erasing a buyer, and of pruning.
--
-- ARGV    "results", and triples of id, the reply as it was read, and the one to replace it. Returns how many it did.
--         "traces", the buyer, the same as it is inside a JSON string, and a cursor from 0. Returns the next, or 0.
--         "pruned", and at most SLICE winners' ids, whose results go. Returns how many had one.
local count = 0
if ARGV[1] == 'results' then
    for i = 2, #ARGV, 3 do
        if redis.call('HGET', results, ARGV[i]) == ARGV[i + 1] then
            redis.call('HSET', results, ARGV[i], ARGV[i + 2])
            count = count + 1
        end
    end
elseif ARGV[1] == 'traces' then
    redis.call('HDEL', suspects, ARGV[2])
    redis.call('UNLINK', hoarded) -- as almost every acknowledgement does
    if string.find(redis.call('HGET', state, 'outage') or '', ARGV[2], 1, true) then
        redis.call('HDEL', state, 'outage', 'outage_at')
    end

    -- These replies name no buyer, but their last member may quote one.
    local cursor, page = unpack(redis.call('HSCAN', rejected, ARGV[4], 'COUNT', 500))
    for i = 1, #page, 2 do
        local head, cause = string.match(page[i + 1], '^(.-,"error":)(.*)$')
        if cause and string.find(cause, ARGV[3], 1, true) then
            redis.call('HSET', rejected, page[i], head .. '"the cause was erased"}')
        end
    end
    return tonumber(cursor)
else
    for n, reply in ipairs(redis.call('HMGET', results, unpack(ARGV, 2))) do
        if reply then
            remember_winners(ARGV, n + 1, n + 1) -- its order may yet be kept
            count = count + redis.call('HDEL', results, ARGV[n + 1])
        end
    end
end
return count
