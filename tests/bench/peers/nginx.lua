-- nginx's handler: one call of gate.lua per request, over a pool of connections.
local redis_port, gate_sha = ...
local cjson, redis = require('cjson'), require('nginx.redis')
local HTTP_STATUS = { queued = 202, invalid = 400, sold_out = 409, conflict = 422 }
local POOL = { pool_size = 256 }

local function ask_gate(id, user_id, goods_id, quantity)
    if not (id and user_id and goods_id and type(quantity) == 'number' and quantity >= 1) then
        return { 'invalid' }
    end
    local client = redis:new()
    assert(client:connect('127.0.0.1', redis_port, POOL))
    local answer = assert(client:evalsha(gate_sha, 4, 'orderq', 'peer:marks', 'peer:stock', '{orderq}:stats',
        id, user_id, goods_id, quantity,
        cjson.encode({ id = id, user_id = user_id, goods_id = goods_id, quantity = quantity })))
    client:set_keepalive()
    return answer
end

return function()
    ngx.req.read_body()
    local intent = cjson.decode(ngx.req.get_body_data())
    local answer = ask_gate(intent.id, intent.user_id, intent.goods_id, intent.quantity or 1)
    local text = cjson.encode({ id = intent.id, status = answer[1], position = answer[2] })
    ngx.status = HTTP_STATUS[answer[1]]
    ngx.header.content_length = #text
    ngx.print(text)
end
