-- Says how many jobs could start, when that may change, and which wake-ups have been answered.

catchUp()
local freeSlots, starts = capacity(request.most)
local startable = #nextInLine(starts)

local answered = {}
for _, wakeUp in ipairs(request.wakeUps) do
  if redis.call('EXISTS', base .. 'receipt:' .. wakeUp) == 1 then table.insert(answered, wakeUp) end
end

local function firstScore(name, from)
  local first = redis.call('ZRANGEBYSCORE', base .. name, from, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)
  return tonumber(first[2]) or math.huge
end

local _, heldUntil = restraints()
local changesAt = math.min(
  firstScore('delayed', '-inf'), firstScore('runs', '-inf'), firstScore('starts', now + 1),
  firstScore('blocked', '-inf'), heldUntil or math.huge
)
local lastDead = redis.call('ZRANGE', base .. 'dead', -1, -1)[1]
return cjson.encode({
  freeSlots = freeSlots,
  startable = startable,
  answered = answered,
  hasWaiting = redis.call('EXISTS', base .. 'waits') == 1,
  lastDiedAt = lastDead and tonumber(string.sub(lastDead, 1, 13)),
  changesInMs = changesAt < math.huge and changesAt - now or nil,
})
