-- Extends a run's lease, if the token still holds it. Never shortens it.

evenWhenFull()

local run = loadRun(request.run)
if run and run.token == request.token then
  local current = tonumber(redis.call('ZSCORE', base .. 'runs', request.run))
  redis.call('ZADD', base .. 'runs', math.max(current, after(request.leaseMs)), request.run)
end
return 'null'
