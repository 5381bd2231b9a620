-- For wrk: posts a distinct intent in each request, and prints the totals as JSON. Its argument is the seed.
local BODY = '{"id":"%08x-%04x-4%03x-a%03x-%04x%08x","user_id":"1%07d%07d","goods_id":"phone","quantity":1}'
local random, sent, head = math.random, 0, nil

local function body()
    sent = sent + 1
    return BODY:format(random(0x7fffffff), random(0xffff), random(0xfff), random(0xfff), random(0xffff), sent,
                       random(9999999), random(9999999))
end

function init(arguments)
    math.randomseed(tonumber(arguments[1]))
    -- All bodies are equally long, so wrk need not spend the shared cores on headers.
    local sample = body()
    head = wrk.format('POST', nil, {['Content-Type'] = 'application/json'}, sample):sub(1, -#sample - 1)
end

function request()
    return head .. body()
end

function done(summary, latency)
    local errors = summary.errors
    print(('{"requests":%d,"seconds":%f,"refused":%d,"failed":%d,"median_ms":%f,"p99_ms":%f}'):format(
        summary.requests, summary.duration / 1e6, errors.status,
        errors.connect + errors.read + errors.write + errors.timeout,
        latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
