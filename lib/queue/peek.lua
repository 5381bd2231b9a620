#!lua flags=no-writes
-- Reads some of the entries behind a batch, in younger batches and then in the queue, and leaves them there.
--
-- ARGV    the batch's key, or none for one of a draw or list, which is ahead of all; how many entries to pass over; and
--         the largest entry
-- Returns how many to pass over next time, and a list of one chunk, or of none at the end
local offset, is_behind = tonumber(ARGV[2]), ARGV[1] == ''
local skip = offset
for _, batch in ipairs(redis.call('LRANGE', line, 0, -1)) do
    local count = is_behind and tonumber(redis.call('HGET', batch, 'count')) or 0
    if skip < count then
        local chunk = math.floor(skip / CHUNK_ENTRIES)
        return { offset - skip + math.min((chunk + 1) * CHUNK_ENTRIES, count),
                 redis.call('LRANGE', chunks_of(batch), chunk, chunk) }
    end
    skip, is_behind = skip - count, is_behind or batch == ARGV[1]
end

local entries, bytes = {}, 0
while #entries < CHUNK_ENTRIES and bytes < CALL_BYTES do
    local entry = redis.call('LINDEX', queue, -1 - skip - #entries)
    if not entry then
        break
    end
    entries[#entries + 1], bytes = #entry > tonumber(ARGV[3]) and '' or entry, bytes + #entry
end
return { offset + #entries, { #entries > 0 and cmsgpack.pack(unpack(entries)) or nil } }
