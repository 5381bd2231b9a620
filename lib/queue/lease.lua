#!lua flags=allow-oom
-- Renews a batch's lease, or with 0 ms hands the batch back.
--
-- ARGV    the batch's key, lease in ms
if redis.call('EXISTS', ARGV[1]) == 1 then
    redis.call('HSET', ARGV[1], 'lease', now_ms() + ARGV[2])
end
