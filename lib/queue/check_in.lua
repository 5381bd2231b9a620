#!lua flags=allow-oom
-- Starts a worker's round of upkeep: it tells what Redis may not know, and learns how far the gate has got.
--
-- ARGV    the database, `answered` and the pause as the worker last saw them, and the name of its latest outage of
--         PostgreSQL (or ''), with how long ago that began and ended
-- Returns nil if the queue is bound to another database; or epoch, bookmark, recalled, answered, list_stoppages
--         and tellings
if not serves(ARGV[1]) then
    return nil
end
local now, answered = now_ms(), tonumber(redis.call('HGET', state, 'answered') or 0)

-- A Redis that has lost writes may have lost results, and the pause whose end PostgreSQL is waiting for.
if answered < tonumber(ARGV[2]) then
    redis.call('HDEL', state, 'recalled')
end
if ARGV[3] ~= '' then
    redis.call('HSETNX', stoppages, ARGV[3], string.match(ARGV[3], '%d+'))
end

if ARGV[4] ~= '' then
    redis.call('HSET', stoppages, ARGV[4], string.format('%d %d', now - ARGV[5], now - ARGV[6]))
end
local epoch, bookmark, recalled, tellings = unpack(redis.call('HMGET', state, 'epoch', 'bookmark', 'recalled', 'tellings'))
return { epoch, bookmark, recalled, answered, list_stoppages(now), tellings }
