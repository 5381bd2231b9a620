#!lua flags=no-writes
-- Returns pairs of name and value: see struct queue_status.
local now = now_ms()

local in_hand, oldest_at = 0, nil
for _, batch in ipairs(redis.call('LRANGE', line, 0, -1)) do
    oldest_at = oldest_at or tonumber(redis.call('HGET', batch, 'queued_at'))
    in_hand = in_hand + (has_lapsed(batch, now) and 0 or 1)
end
oldest_at = oldest_at or tonumber(stamp_of(redis.call('LINDEX', queue, -1) or ''))

local live, seen = {}, redis.call('HGETALL', workers)
for i = 1, #seen, 2 do
    if is_recent(seen[i + 1], now) then
        live[#live + 1] = { seen[i], now - seen[i + 1] }
    end
end

local answered, rate, database = unpack(redis.call('HMGET', state, 'answered', 'rate', 'database'))
return {
    'now_ms', now, 'depth', redis.call('LLEN', queue), 'in_flight', count_in_flight(), 'batches_in_hand', in_hand,
    'oldest_ms', oldest_at and math.max(now - oldest_at, 0) or -1, 'answered', answered, 'rate', #live > 0 and rate or 0,
    'paused', redis.call('EXISTS', paused), 'dead_letters', redis.call('XLEN', dead), 'workers', live,
    'counters', redis.call('HGETALL', stats), 'database', database,
}
