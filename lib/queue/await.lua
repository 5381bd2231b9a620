#!lua flags=no-writes
-- Looks for the decisions that someone is waiting for.
--
-- ARGV    "positions" to tell those too, and then the ids
-- Returns for each: a worker's reply, its position if it is still waiting, or nil
local any_rejected = redis.call('EXISTS', rejected) == 1
local answers = redis.call('HMGET', results, unpack(ARGV, 2))
if any_rejected or ARGV[1] == 'positions' then
    for n = 1, #ARGV - 1 do
        if not answers[n] then
            local mark = redis.call('HGET', waiting, ARGV[n + 1])
            answers[n] = mark and read_mark(mark) or any_rejected and redis.call('HGET', rejected, ARGV[n + 1])
        end
    end
end
return answers
