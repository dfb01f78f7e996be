-- Counts a queue's jobs. "waiting" is those that are ready, or behind another job of their lane.

catchUp()
local running = 0
for _, id in ipairs(redis.call('ZRANGE', base .. 'runs', 0, -1)) do
  running = running + redis.call('SCARD', base .. 'rj:' .. id)
end
local delayed, dead = redis.call('ZCARD', base .. 'delayed'), redis.call('ZCARD', base .. 'dead')
local paused, heldUntil = restraints()
return cjson.encode({
  waiting = redis.call('HLEN', base .. 'jobs') - delayed - running - dead,
  delayed = delayed, running = running, dead = dead, paused = paused, heldUntil = heldUntil,
})
