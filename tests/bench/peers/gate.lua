-- The peers' gate: repeat check, sold-out check, stamp, mark, push.
local queue, marks, stocks, stats = unpack(KEYS)
local id, user, goods, quantity, intent = unpack(ARGV)

local request = user .. '\n' .. goods .. '\n' .. quantity
local earlier = redis.call('HGET', marks, id)
if earlier then
    return {earlier == request and 'queued' or 'conflict'}
end

local stock = redis.call('HGET', stocks, goods)
if stock and tonumber(stock) < tonumber(quantity) then
    redis.call('HINCRBY', stats, 'sold_out', 1)
    return {'sold_out'}
end

local now = redis.call('TIME')
local stamped = string.format('%s,"queued_at":%d}', intent:sub(1, -2), now[1] * 1000 + now[2] / 1000)
redis.call('HSET', marks, id, request)
return {'queued', redis.call('LPUSH', queue, stamped)}
