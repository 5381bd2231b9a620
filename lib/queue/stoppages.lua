-- A second prelude, for the scripts that tell PostgreSQL when the clock for holds stood still. Telling it twice is
-- harmless, so the latest few are kept and simply told again.
local KEPT_STOPPAGES = 16

-- Brings `stoppages` into line with `paused`, and returns the name of the pause in force (or ''), and then for each
-- stoppage its name, how long ago it began, and its length (-1 while it lasts).
local function list_stoppages(now)
    local since = redis.call('EXISTS', paused) == 1 and redis.call('SET', paused, now, 'NX', 'GET')
    local pause = since and 'pause ' .. since or ''
    if since then
        redis.call('HSETNX', stoppages, pause, since)
    end

    local stored, list, oldest, oldest_end = redis.call('HGETALL', stoppages), { pause }, nil, math.huge
    for i = 1, #stored, 2 do
        local name, began, ended = stored[i], string.match(stored[i + 1], '^(%d+) ?(%d*)')
        ended = tonumber(ended)
        if not ended and name ~= pause then
            ended = now
            redis.call('HSET', stoppages, name, string.format('%d %d', began, ended))
        end
        if ended and ended < oldest_end then
            oldest, oldest_end = name, ended
        end
        list[#list + 1] = { name, now - began, ended and math.max(ended - began, 0) or -1 }
    end
    if #list - 1 > KEPT_STOPPAGES then
        redis.call('HDEL', stoppages, oldest)
    end
    return list
end
