#!lua flags=allow-oom
-- Drops dead letters, or puts each in turn at the front of the queue.
--
-- ARGV    "drop", "retry", or "retry more" if other calls follow, and the letters' ids
-- Returns how many of the ids it got through, and how many of those were letters
local at, taken, bytes = 1, 0, 0
while at < #ARGV and bytes < CALL_BYTES do
    at = at + 1
    local letter = ARGV[1] ~= 'drop' and redis.call('XRANGE', dead, ARGV[at], ARGV[at])[1]
    if letter then
        local _, payload, _, _, _, id = unpack(letter[2])
        redis.call('RPUSH', queue, payload)
        redis.call('HSET', state, 'next_place', next_place(now_ms()) - 1) -- the others keep theirs
        redis.call('HINCRBY', state, 'retried', 1)
        redis.call('HDEL', rejected, id or '')
        bytes = bytes + #payload
    end
    taken = taken + redis.call('XDEL', dead, ARGV[at])
end

-- Workers wait for the rest, which go before these.
if ARGV[1] == 'retry more' or (ARGV[1] == 'retry' and at < #ARGV) then
    redis.call('HSET', state, 'retrying_until', now_ms() + LEASE_MS)
else
    redis.call('HDEL', state, 'retrying_until')
end
return { at - 1, taken }
