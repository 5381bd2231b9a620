#!lua flags=no-writes
-- One page of dead letters, read one at a time because each may be large.
--
-- ARGV    the id to start after or '', "newest" or "oldest" for the end to start from, the most letters, and the most
--         bytes of each payload to return (-1 for all)
-- Returns for each: its id, reason, payload, and place in the queue
local command, from, to = 'XRANGE', '-', '+'
if ARGV[2] == 'newest' then
    command, from, to = 'XREVRANGE', '+', '-'
end
local letters, after, bytes = {}, ARGV[1], 0
while #letters < tonumber(ARGV[3]) and bytes < CALL_BYTES do
    local letter = redis.call(command, dead, after == '' and from or '(' .. after, to, 'COUNT', 1)[1]
    if not letter then
        break
    end
    local _, payload, _, reason, _, _, _, place = unpack(letter[2])
    after, bytes = letter[1], bytes + #payload
    letters[#letters + 1] = { after, reason, string.sub(payload, 1, ARGV[4]), place or 0 }
end
return letters
