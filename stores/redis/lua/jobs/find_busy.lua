-- Returns those of the request's queues that have a job which is neither dead nor due later, or a request in an inbox.
-- It goes by what is left over, so a queue that has lost one of these keys counts too.

local prefix = base:match('^[^{]*')
local busy = {}
for _, queue in ipairs(request.queues) do
  local keys = prefix .. '{' .. queue .. '}:'
  local jobs = math.max(redis.call('HLEN', keys .. 'jobs'), redis.call('HLEN', keys .. 'payloads'))
  local resting = redis.call('ZCARD', keys .. 'dead') + redis.call('ZCOUNT', keys .. 'delayed', now + 1, '+inf')
  if jobs ~= resting or redis.call('EXISTS', keys .. 'inboxes') == 1 then table.insert(busy, queue) end
end
return cjson.encode(busy)
