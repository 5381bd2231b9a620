#!lua flags=allow-oom
-- The steps of moving the queue to a database. From the first to the last, no worker serves it that did not before.
--
-- ARGV    "begin" or "end", and the database; or "forget", and the ids of results
if ARGV[1] == 'begin' then
    if redis.call('HGET', state, 'database') ~= ARGV[2] then
        redis.call('HSET', state, 'database', 'moving')
    end
    forget_snapshots(true)
    redis.call('HDEL', state, 'epoch', 'vouched_at', 'recalled')
    redis.call('UNLINK', winners, suspects)
elseif ARGV[1] == 'forget' then
    call_sliced('HDEL', results, ARGV, 2)
    remember_winners(ARGV, 2) -- should one win next time, its result may still be trimmed as the refusal that it was
else
    redis.call('HSET', state, 'database', ARGV[2])
end
return 0
