-- A second prelude, for the scripts that must not trust a Redis that has gone back.
--
-- A history is a stretch of time in which Redis has lost no write. What workers have told it, of winners and of
-- entries, holds for one history, and is told again in the next. Beginning one needlessly costs only that.

-- Every promotion and restart changes it. Nil if Redis hides it.
local function name_server()
    local info = redis.pcall('INFO', 'replication')
    return type(info) == 'string' and string.match(info, 'master_replid:(%x+)') or nil
end

local function is_this_server(name)
    return name == '' or name == (name_server() or name)
end

-- Returns the history, and the worker's next token: the server's name, and a count of these calls. The history goes on
-- only if it is this server's and includes the worker's last call, so one who comes from a deposed primary ends it too.
local function follow_history(token, is_new_connection)
    local history, history_on, step = unpack(redis.call('HMGET', state, 'history', 'history_on', 'step'))
    local seen_on, seen_step = string.match(token, '^(%x*) (%d+)$')
    local name = name_server()
    local server = name or history_on or ''

    if history_on ~= server or (seen_on or server) ~= server or tonumber(seen_step or 0) > tonumber(step or 0)
        or (not name and is_new_connection) then
        local time = redis.call('TIME')
        history = string.format('%d%06d', time[1], time[2])
        redis.call('HSET', state, 'history', history, 'history_on', server)
        redis.call('HDEL', state, 'recalled')
    end
    return history, string.format('%s %d', server, redis.call('HINCRBY', state, 'step', 1))
end
