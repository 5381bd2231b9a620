#!lua flags=allow-oom
-- Takes over the oldest lapsed batch, or else moves the oldest intents into a new one.
--
-- ARGV    the database, a token that owns the lease and names a new batch, most entries, largest entry, and the reason
--         for a larger one
-- Returns "paused"; or nil if there is no work; or the batch's key, its chunks, the time, the keys of the batches before
--         it, whether it was taken over, the intents left in the queue, the token, its place, and the cutoffs. A chunk is
--         some entries as MessagePack strings. They stay apart because Lua hashes every string that it makes.
local token, max_count, max_entry_bytes, now = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), now_ms()
local retrying_ms = (redis.call('HGET', state, 'retrying_until') or 0) - now
if not serves(ARGV[1]) or redis.call('EXISTS', paused) == 1 or (retrying_ms > 0 and retrying_ms <= LEASE_MS) then
    return 'paused'
end

local batches = redis.call('LRANGE', line, 0, -1)
local function hand_over(batch, chunks, older_count, is_taken_over)
    return { batch, chunks, now, { unpack(batches, 1, older_count) }, is_taken_over, redis.call('LLEN', queue), token,
             redis.call('HGET', batch, 'place'), redis.call('HGETALL', cutoffs) }
end

local depth, retried = redis.call('LLEN', queue), tonumber(redis.call('HGET', state, 'retried') or 0)
local older_count = #batches
if depth == 0 then
    redis.call('HDEL', state, 'retried')
elseif retried > 0 then -- they go before every batch but each other's
    older_count, max_count = 0, math.min(max_count, retried)
    while older_count < #batches and redis.call('HEXISTS', batches[older_count + 1], 'retried') == 1 do
        older_count = older_count + 1
    end
end

for n = 1, older_count do
    local older = batches[n]
    if has_lapsed(older, now) then
        redis.call('HSET', older, 'lease', now + LEASE_MS, 'owner', token)
        return hand_over(older, redis.call('LRANGE', chunks_of(older), 0, -1), n - 1, 1)
    end
end
if depth == 0 then
    return nil
end

-- One at a time, since nothing tells an entry's size before it is read.
local call, entries, popped, bytes = redis.call, {}, 0, 0
local first_place = next_place(now)
while popped < max_count and popped < depth and bytes < CALL_BYTES do
    local entry = call('RPOP', queue)
    popped, bytes = popped + 1, bytes + #entry
    if #entry > max_entry_bytes then -- never sent to a worker, whose memory then stays bounded
        add_dead_letter(entry, ARGV[5], 'invalid', '', first_place + #entries)
    else
        entries[#entries + 1] = entry
    end
end

local batch, chunks = prefix .. 'batch:' .. token, {}
for i = 1, #entries, CHUNK_ENTRIES do
    chunks[#chunks + 1] = cmsgpack.pack(unpack(entries, i, math.min(i + CHUNK_ENTRIES - 1, #entries)))
end
call_sliced('RPUSH', chunks_of(batch), chunks)
call('HSET', batch, 'count', #entries, 'place', first_place, 'lease', now + LEASE_MS, 'owner', token, 'queued_at',
     stamp_of(entries[1] or ''))
if retried > 0 then
    call('HSET', batch, 'retried', '')
    call('HINCRBY', state, 'retried', -popped)
end
if older_count < #batches then
    call('LINSERT', line, 'BEFORE', batches[older_count + 1], batch)
else
    call('RPUSH', line, batch)
end
call('HINCRBY', state, 'next_place', popped)
call('HSET', stats, 'in_flight', count_in_flight())
return hand_over(batch, chunks, older_count, 0)
