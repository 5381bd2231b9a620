-- For wrk: pays the orders 1, 2, 3 and so on.
local order_id = 0

function request()
    order_id = order_id + 1
    return wrk.format('POST', '/v1/orders/' .. order_id .. '/pay', nil,
                      '{"reference":"ch_' .. order_id .. '","amount":"199.00"}')
end
