#!lua flags=allow-oom
-- ARGV    "pause" or "resume"
-- Returns 1 if that was a change, and list_stoppages
local now = now_ms()
list_stoppages(now) -- so that a pause is on record before it ends
local changed = ARGV[1] == 'pause' and redis.call('SETNX', paused, now) or redis.call('DEL', paused)
return { changed, list_stoppages(now) }
