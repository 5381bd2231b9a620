-- The gate. It has no shebang, so that it can still repeat decisions when Redis is full.
--
-- ARGV    max_depth, waitlist, "stop" to answer nothing from the first intent that would be busy, and then for each of
--         at most SLICE intents: id, fingerprint, buyer, items (a line of "units goods" each), and its JSON without the
--         opening brace
-- Returns how many entries workers have ever answered, with next_place; and then for each intent one of: its position in
--         the queue, negated for a repeat, whose position is an old one; a worker's reply to its id; or a status, which
--         for a refusal is followed by lines with the item (from 1) and any group. A list would take Redis much longer.
local max_depth, spare_tickets, stops_when_busy = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3] == 'stop'
local FIRST, FIELDS = 4, 5
local full, now, depth = is_full(), now_ms(), redis.call('LLEN', queue)
local stamp = string.format('%d', now)
local opening = '{"queued_at":' .. stamp .. ','

-- It refuses only on a live worker's word, and only an id that is surely no winner's.
local answered, first_place, vouched_at, recalled, history_on, outage_at =
    unpack(redis.call('HMGET', state, 'answered', 'next_place', 'vouched_at', 'recalled', 'history_on', 'outage_at'))
local may_refuse, any_winners = is_recent(vouched_at, now) and recalled == 'all', redis.call('EXISTS', winners) == 1
local has_failed_over -- asked only on the way to a refusal

local function may_have_won(id)
    if has_failed_over == nil then
        has_failed_over = not is_this_server(history_on)
    end
    if has_failed_over or not any_winners then
        return has_failed_over
    end
    local bits, at, mask = find_winner_bit(id)
    return bits and bit.band(string.byte(bits, at), mask) ~= 0
end

-- A table that calls `make` for a key when it is first asked for it.
local function cache(make)
    return setmetatable({}, { __index = function(made, key)
        made[key] = make(key)
        return made[key]
    end })
end

local function read_snapshot(key, id)
    local json = redis.call('HGET', key, id)
    return json and cjson.decode(json) or { is_unknown = true }
end

local known_groups = cache(function(id)
    return read_snapshot(group_snapshots, id)
end)

local known_goods = cache(function(id)
    local goods = read_snapshot(goods_snapshots, id)
    local available = goods.stock or 0
    goods.groups = goods.groups or {}
    for _, name in ipairs(goods.groups) do
        local group = known_groups[name]
        available = math.min(available, group.stock or available)
        goods.limit = group.limit and math.min(group.limit, goods.limit or group.limit) or goods.limit
    end
    goods.id, goods.tickets, goods.taken_now = id, available + (goods.places or 0) + spare_tickets, 0
    if goods.is_draw_open then -- tickets would give a draw to the fastest; a buyer needs only one entry
        goods.tickets, goods.limit = math.huge, goods.limit or 1
    end
    goods.taken = tonumber(redis.call('HGET', tickets, id) or 0)
    return goods
end)

-- The same checks as decide.c, in the same order. What only a worker can say, it leaves to one.
local function find_refusal(items)
    for _, item in ipairs(items) do
        if item.goods.is_unknown then
            return nil
        end
    end
    for n, item in ipairs(items) do
        local goods = item.goods
        if not goods.on_sale or (goods.is_draw_open and #items > 1)
            or now < (goods.starts_at or now) or now >= (goods.ends_at or math.huge) then
            return { 'not_on_sale', n }
        end
    end
    for _, item in ipairs(items) do
        if item.goods.currency ~= items[1].goods.currency or item.goods.is_draw_open then
            return nil
        end
    end
    if #items == 1 and items[1].goods.places and now < (items[1].goods.ends_at or math.huge) then
        return nil
    end
    local of_groups = {}
    for n, item in ipairs(items) do
        if item.goods.stock < item.units then
            return { 'sold_out', n }
        end
        for _, name in ipairs(item.goods.groups) do
            of_groups[name] = (of_groups[name] or 0) + item.units
        end
    end
    for n, item in ipairs(items) do
        for _, name in ipairs(item.goods.groups) do
            if (known_groups[name].stock or math.huge) < of_groups[name] then
                return { 'sold_out', n, name }
            end
        end
    end
end

-- In a rush most intents ask for the same, so each list of items is judged once.
local wishes = cache(function(lines)
    local items = {}
    for units, id in string.gmatch(lines, '(%d+) ([^\n]+)') do
        items[#items + 1] = { units = tonumber(units), goods = known_goods[id] }
    end
    local refusal = may_refuse and find_refusal(items)
    if refusal then
        items.status, items.refusal = refusal[1], table.concat(refusal, '\n')
    end
    return items
end)

-- Once half of the spare tickets are gone, a buyer gets no more than their limit calls for. Returns their field in
-- `hoarded` if that rule applies.
local function hoarding_field(goods, buyer)
    return goods.limit and goods.taken >= spare_tickets / 2 and goods.id .. '\n' .. buyer
end

local function take_tickets(items, buyer, is_queue_empty)
    for n = 1, is_queue_empty and 0 or #items do
        local goods = items[n].goods
        local field = hoarding_field(goods, buyer)
        if goods.taken >= goods.tickets or (field and tonumber(redis.call('HGET', hoarded, field) or 0) > goods.limit) then
            return false
        end
    end
    for n = 1, #items do
        local goods = items[n].goods
        local field = hoarding_field(goods, buyer)
        if field then
            redis.call('HINCRBY', hoarded, field, items[n].units)
        end
        goods.taken, goods.taken_now = goods.taken + 1, goods.taken_now + 1
    end
    return true
end

-- While PostgreSQL rejects buyer after buyer, only a newcomer can show that it is just those. Ten a second need no ticket.
local function admit_newcomer(buyer)
    return is_recent(outage_at, now) and math.abs(now - (redis.call('HGET', state, 'newcomer_at') or 0)) >= 100
        and redis.call('HSETNX', hoarded, buyer, 0) == 1 and redis.call('HSET', state, 'newcomer_at', now)
end

if depth == 0 then
    redis.call('UNLINK', tickets, hoarded)
    if redis.call('EXISTS', line) == 0 then
        redis.call('UNLINK', waiting) -- nothing is waiting, whatever a deleted queue left behind
    end
end

local ids = {}
for i = FIRST, #ARGV, FIELDS do
    ids[#ids + 1] = ARGV[i]
end
local decided, marked = redis.call('HMGET', results, unpack(ids)), redis.call('HMGET', waiting, unpack(ids))

local answers = { { tonumber(answered or 0), first_place or 0 } }
local counts, new_marks, marks, payloads, pushed = {}, {}, {}, {}, 0
for n, id in ipairs(ids) do
    local i = FIRST + (n - 1) * FIELDS
    local mark, answer, counted = marked[n] or new_marks[id], decided[n], nil

    if mark and not answer then
        local position, fingerprint = read_mark(mark)
        if fingerprint == ARGV[i + 1] then
            answer, counts.queued = -position, 0 -- still a write, or WAIT would confirm nothing
        else
            answer, counted = 'conflict', 'conflict'
        end
    elseif not answer then
        local items = wishes[ARGV[i + 3]]
        if items.refusal and not may_have_won(id) then
            answer, counted = items.refusal, items.status
        elseif not full and depth + pushed < max_depth
            and (take_tickets(items, ARGV[i + 2], depth + pushed == 0) or admit_newcomer(ARGV[i + 2])) then
            pushed = pushed + 1
            answer, mark = depth + pushed, make_mark(depth + pushed, ARGV[i + 1], stamp)
            payloads[pushed] = opening .. ARGV[i + 4]
            marks[2 * pushed - 1], marks[2 * pushed], new_marks[id] = id, mark, mark
        elseif stops_when_busy then
            break
        else
            answer, counted = 'busy', 'busy'
        end
    end
    answers[n + 1] = answer
    if counted then
        counts[counted] = (counts[counted] or 0) + 1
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
for id, goods in pairs(known_goods) do
    if goods.taken_now > 0 then
        redis.call('HINCRBY', tickets, id, goods.taken_now)
    end
end
for status, count in pairs(counts) do
    redis.call('HINCRBY', stats, status, count)
end
return answers
