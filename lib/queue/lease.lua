#!lua flags=allow-oom
-- Renews a batch's lease, or hands the batch back, unless another lane has taken it over.
--
-- ARGV    the batch's key, the lease's token, and "renew" or "end"
-- Returns 1 if the lane may go on with the batch
if redis.call('HGET', ARGV[1], 'owner') ~= ARGV[2] then
    return 0
end
redis.call('HSET', ARGV[1], 'lease', ARGV[3] == 'renew' and now_ms() + LEASE_MS or 0)
return 1 - redis.call('EXISTS', paused)
