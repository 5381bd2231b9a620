#!lua flags=allow-oom
-- Stores the new decisions of entries.
--
-- ARGV    the database, and then sections of decisions as acknowledge.lua takes them
-- Returns the number of this telling, or 0 if the queue is bound to another database
if not serves(ARGV[1]) then
    return 0
end
local at, now = 2, now_ms()
while at < #ARGV do
    local status, first = ARGV[at], at + 2
    at = first + ARGV[at + 1]
    store_decisions(status, first, at - 2, ARGV[at - 1], now, true)
end
return redis.call('HINCRBY', state, 'tellings', 1)
