#!lua flags=allow-oom
-- Notes that a worker is alive, and keeps the rate up to date.
--
-- ARGV    the database, the worker's name, and "leaving", or "vouching" if it would know of a change to goods by now, or
--         PostgreSQL is down
-- Returns 0 if the queue is bound to another database
if not serves(ARGV[1]) then
    return 0
end
local worker, now = ARGV[2], now_ms()
if ARGV[3] == 'leaving' then
    redis.call('HDEL', workers, worker)
elseif math.abs(now - (redis.call('HGET', workers, worker) or 0)) >= 1000 then
    redis.call('HSET', workers, worker, now)
    local seen = redis.call('HGETALL', workers)
    for i = 1, #seen, 2 do
        if now - seen[i + 1] > 60000 then
            redis.call('HDEL', workers, seen[i])
        end
    end

    -- Once the word has lapsed, anything may have happened, and only reading the goods again renews it.
    if ARGV[3] == 'vouching' and is_recent(redis.call('HGET', state, 'vouched_at'), now) then
        redis.call('HSET', state, 'vouched_at', now)
    end

    local answered, sampled, sampled_at = unpack(redis.call('HMGET', state, 'answered', 'sampled', 'sampled_at'))
    local elapsed = now - (sampled_at or 0)
    if math.abs(elapsed) >= 1000 then
        local rate = math.floor(((answered or 0) - (sampled or 0)) * 1000 / math.abs(elapsed) + 0.5)
        redis.call('HSET', state, 'rate', rate, 'sampled', answered or 0, 'sampled_at', now)
        local is_stuck = (answered or '0') == sampled and is_recent(sampled_at, now)
            and redis.call('EXISTS', queue, line) > 0 and redis.call('EXISTS', paused) == 0
        redis.call(is_stuck and 'HSETNX' or 'HSET', state, 'moved_at', now)
    end
    if redis.call('EXISTS', queue, line) == 0 then
        redis.call('UNLINK', waiting, tickets, hoarded)
    end
end
return 1
