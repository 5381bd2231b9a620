-- The gate. It has no shebang, so that it can still repeat decisions when Redis is full.
--
-- ARGV    max_depth, waitlist, "stop" to answer nothing from the first intent that would be busy, and then for each of
--         at most SLICE intents: id, purchase, goods, quantity, JSON without its opening brace.
--         A look-up has an empty purchase.
-- Returns how many entries workers have ever answered, and then for each intent: its position in the queue, a worker's
--         reply, or a status.
local max_depth, waitlist, stops_when_busy = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3] == 'stop'
local FIRST, FIELDS = 4, 5
local full, now, depth = is_full(), now_ms(), redis.call('LLEN', queue)
local stamp = STAMPED .. string.format('%d,', now)

if depth == 0 then
    redis.call('UNLINK', tickets)
    if redis.call('EXISTS', line) == 0 then
        redis.call('UNLINK', waiting) -- nothing is waiting, whatever a deleted queue left behind
    end
end

local ids = {}
for i = FIRST, #ARGV, FIELDS do
    ids[#ids + 1] = ARGV[i]
end
local decided, marked = redis.call('HMGET', results, unpack(ids)), redis.call('HMGET', waiting, unpack(ids))

local offers = {}
local function read_offer(goods)
    local reading = redis.call('HGET', readings, goods)
    local offer = reading and cjson.decode(reading) or { on_sale = true }
    offer.is_open = offer.on_sale and now >= (offer.starts_at or now) and now < (offer.ends_at or math.huge)
    offer.tickets_left = (offer.stock or 0) + waitlist - (redis.call('HGET', tickets, goods) or 0)
    offer.taken = 0
    offers[goods] = offer
    return offer
end

local answers = { tonumber(redis.call('HGET', state, 'answered') or 0) }
local counts, new_marks, marks, payloads, pushed = {}, {}, {}, {}, 0
for n, id in ipairs(ids) do
    local i = FIRST + (n - 1) * FIELDS
    local purchase = ARGV[i + 1]
    local earlier = decided[n] or marked[n] or new_marks[id]
    local answer

    if earlier then
        if not is_same_purchase(earlier, purchase) then
            answer = 'conflict'
        elseif decided[n] then
            answers[n + 1] = earlier
        else
            answers[n + 1] = position_in(earlier)
            counts.queued = counts.queued or 0 -- still a write, or WAIT would confirm nothing
        end
    elseif purchase == '' then
        answers[n + 1] = redis.call('HGET', rejected, id) or 'not_found'
    else
        local offer = offers[ARGV[i + 2]] or read_offer(ARGV[i + 2])
        if not offer.is_open then
            answer = 'not_on_sale'
        elseif offer.stock and offer.stock < (ARGV[i + 3] == '1' and 1 or tonumber(ARGV[i + 3])) then
            answer = 'sold_out'
        elseif full or depth + pushed >= max_depth or (offer.taken >= offer.tickets_left and depth + pushed > 0) then
            if stops_when_busy then
                break
            end
            answer = 'busy'
        else
            pushed, offer.taken = pushed + 1, offer.taken + 1
            local mark = struct.pack(MARK, depth + pushed, purchase)
            payloads[pushed] = stamp .. ARGV[i + 4]
            marks[2 * pushed - 1], marks[2 * pushed], new_marks[id] = id, mark, mark
            answers[n + 1] = depth + pushed
        end
    end
    if answer then
        answers[n + 1], counts[answer] = answer, (counts[answer] or 0) + 1
    end
end

if pushed > 0 then
    counts.queued = pushed
    call_sliced('LPUSH', queue, payloads)
    call_sliced('HSET', waiting, marks)
    if redis.call('EXISTS', rejected) == 1 then
        call_sliced('HDEL', rejected, ids)
    end
end
for goods, offer in pairs(offers) do
    if offer.taken > 0 then
        redis.call('HINCRBY', tickets, goods, offer.taken)
    end
end
for status, count in pairs(counts) do
    redis.call('HINCRBY', stats, status, count)
end
return answers
