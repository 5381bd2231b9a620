#!lua flags=no-writes
-- Returns pairs of name and value: see struct queue_status.
local now = now_ms()

local in_hand, oldest_at = 0, nil
for _, batch in ipairs(redis.call('LRANGE', line, 0, -1)) do
    oldest_at = oldest_at or tonumber(redis.call('HGET', batch, 'queued_at'))
    in_hand = in_hand + (has_lapsed(batch, now) and 0 or 1)
end
oldest_at = oldest_at or tonumber(stamp_of(redis.call('LINDEX', queue, -1) or ''))

-- The name and age of each recent heartbeat, and the age of the latest sign of life (or -1).
local function list_live(key)
    local live, seen, latest = {}, redis.call('HGETALL', key), nil
    for i = 1, #seen, 2 do
        latest = math.max(latest or 0, math.abs(seen[i + 1]))
        if is_recent(seen[i + 1], now) then
            live[#live + 1] = { seen[i], now - seen[i + 1] }
        end
    end
    return live, latest and math.max(now - latest, 0) or -1
end
local live_workers = list_live(workers)
local live_fronts, front_seen_ms_ago = list_live(fronts)

local answered, rate, database, sampled, moved_at, outage, outage_at = unpack(
    redis.call('HMGET', state, 'answered', 'rate', 'database', 'sampled', 'moved_at', 'outage', 'outage_at'))
local is_paused, has_backlog = redis.call('EXISTS', paused), redis.call('EXISTS', queue, line) > 0
local is_still = has_backlog and is_paused == 0 and #live_workers > 0 and (answered or '0') == sampled
return {
    'now_ms', now, 'depth', redis.call('LLEN', queue), 'in_flight', count_in_flight(), 'batches_in_hand', in_hand,
    'oldest_ms', oldest_at and math.max(now - oldest_at, 0) or -1, 'still_ms', is_still and now - (moved_at or now) or 0,
    'answered', answered, 'rate', #live_workers > 0 and rate or 0, 'paused', is_paused,
    'dead_letters', redis.call('XLEN', dead), 'counters', redis.call('HGETALL', stats), 'database', database,
    'workers', live_workers, 'fronts', live_fronts, 'front_seen_ms_ago', front_seen_ms_ago,
    'rejection', has_backlog and is_recent(outage_at, now) and outage or '',
}
