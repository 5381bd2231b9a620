#!lua flags=no-writes
-- Looks for the decisions that someone is waiting for.
--
-- ARGV    for each intent: id, purchase (empty to match any)
-- Returns for each: a worker's reply, "conflict" if that is about another purchase, or nil. A look-up of an id that
--         is still waiting gets its position.
local any_rejected = redis.call('EXISTS', rejected) == 1
local ids = {}
for i = 1, #ARGV, 2 do
    ids[#ids + 1] = ARGV[i]
end

local answers = redis.call('HMGET', results, unpack(ids))
for n, id in ipairs(ids) do
    if not answers[n] then
        local mark = ARGV[2 * n] == '' and redis.call('HGET', waiting, id)
        answers[n] = mark and position_in(mark) or any_rejected and redis.call('HGET', rejected, id)
    elseif not is_same_purchase(answers[n], ARGV[2 * n]) then
        answers[n] = 'conflict'
    end
end
return answers
