#!lua flags=allow-oom
-- Stores the new decisions of entries.
--
-- ARGV    the database, what follow_history takes, and then sections of decisions as acknowledge.lua takes them
-- Returns nil if the queue is bound to another database; or what follow_history returns, and how many were news
if not serves(ARGV[1]) then
    return nil
end
local history, token = follow_history(ARGV[2], ARGV[3] == 'new')
local at, now, news = 4, now_ms(), 0
while at < #ARGV do
    local status, first = ARGV[at], at + 2
    at = first + ARGV[at + 1]
    news = news + store_decisions(status, first, at - 2, ARGV[at - 1], now, true)
end
return { history, token, news }
