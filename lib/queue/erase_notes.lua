#!lua flags=allow-oom
-- Takes a buyer out of the short-lived notes of the gate and the workers.
--
-- ARGV    the buyer
-- Returns 0
local was_suspect = redis.call('HDEL', suspects, ARGV[1]) == 1
redis.call('UNLINK', hoarded) -- as almost every acknowledgement does

-- While an outage lasts, its message is of a buyer who is still being tried.
local outage, outage_at = unpack(redis.call('HMGET', state, 'outage', 'outage_at'))
local is_anothers = not was_suspect and is_recent(outage_at, now_ms()) and redis.call('EXISTS', suspects) == 1
if outage and not is_anothers and string.find(outage, ARGV[1], 1, true) then
    redis.call('HDEL', state, 'outage', 'outage_at')
end
return 0
