#!lua flags=allow-oom
-- Notes that a worker is alive, and keeps the rate up to date.
--
-- ARGV    the worker's name, and "leaving" if it is
-- Returns the digest of the gate's readings, or nil
local worker, now = ARGV[1], now_ms()
if ARGV[2] == 'leaving' then
    redis.call('HDEL', workers, worker)
elseif math.abs(now - (redis.call('HGET', workers, worker) or 0)) >= 1000 then
    redis.call('HSET', workers, worker, now)
    local seen = redis.call('HGETALL', workers)
    for i = 1, #seen, 2 do
        if now - seen[i + 1] > 60000 then
            redis.call('HDEL', workers, seen[i])
        end
    end

    local answered, sampled, sampled_at = unpack(redis.call('HMGET', state, 'answered', 'sampled', 'sampled_at'))
    local elapsed = now - (sampled_at or 0)
    if math.abs(elapsed) >= 1000 then
        local rate = math.floor(((answered or 0) - (sampled or 0)) * 1000 / math.abs(elapsed) + 0.5)
        redis.call('HSET', state, 'rate', rate, 'sampled', answered or 0, 'sampled_at', now)
    end
    if redis.call('EXISTS', queue, line) == 0 then
        redis.call('UNLINK', waiting, tickets)
    end
end
return redis.call('HGET', state, 'digest')
