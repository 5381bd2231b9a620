#!lua flags=allow-oom
-- Takes over the oldest lapsed batch, or else moves the oldest intents into a new one.
--
-- ARGV    the key for a new batch, lease in ms, most entries, most bytes, largest entry, reason for a larger one
-- Returns "paused"; or nil if there is no work; or the batch's key, its chunks, the time, the keys of the batches before
--         it, whether it was taken over, and the intents left in the queue. A chunk is some entries as MessagePack
--         strings. They stay apart because Lua hashes every string that it makes, and joining makes many.
local batch, lease_ms = ARGV[1], ARGV[2]
local max_count, max_bytes, max_entry_bytes = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
if redis.call('EXISTS', paused) == 1 then
    return 'paused'
end

local now, batches = now_ms(), redis.call('LRANGE', line, 0, -1)
for place, older in ipairs(batches) do
    if has_lapsed(older, now) then
        redis.call('HSET', older, 'lease', now + lease_ms)
        local chunks = redis.call('LRANGE', chunks_of(older), 0, -1)
        return { older, chunks, now, { unpack(batches, 1, place - 1) }, 1, redis.call('LLEN', queue) }
    end
end

local chunks, oversized, count, bytes, queued_at = {}, {}, 0, 0, nil
while count < max_count and bytes < max_bytes do
    local entries = redis.call('RPOP', queue, math.min(max_count - count, 250))
    if not entries then
        break
    end
    count = count + #entries
    for i = #entries, 1, -1 do
        if #entries[i] > max_entry_bytes then -- never sent to a worker, whose memory then stays bounded
            bytes = bytes + #entries[i]
            table.insert(oversized, 1, table.remove(entries, i))
        end
    end
    if #entries > 0 then
        queued_at = queued_at or stamp_of(entries[1])
        chunks[#chunks + 1] = cmsgpack.pack(unpack(entries))
        bytes = bytes + #chunks[#chunks]
    end
end
if count == 0 then
    return nil
end

call_sliced('RPUSH', chunks_of(batch), chunks)
redis.call('HSET', batch, 'count', count - #oversized, 'lease', now + lease_ms, 'queued_at', queued_at or '')
redis.call('RPUSH', line, batch)
for _, payload in ipairs(oversized) do
    add_dead_letter(payload, ARGV[6], 'invalid')
end
count_in_flight()
return { batch, chunks, now, batches, 0, redis.call('LLEN', queue) }
