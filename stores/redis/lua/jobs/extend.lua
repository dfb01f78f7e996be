-- Sets a run's lease, gives it a new token (heir) if there is one, and returns the jobs that it still holds.
-- A suspended run frees its slot. A lapse that nobody has noticed is forgiven.

evenWhenFull()

local run, held = loadRun(request.run), {}
if run and (run.token == request.token or run.token == request.heir) then
  run.token, run.instance = request.heir or run.token, request.instance
  -- After a crash a job with checkpoints resumes past its Wait, so it need not go dead.
  run.waited = (run.waited and not run.policy.resumes) or request.parked
  saveRun(request.run, run, request.leaseMs)
  if request.parked then
    redis.call('ZADD', base .. 'suspended', 0, request.run)
    redis.call('SREM', base .. 'tenant-runs', request.run)
    announce()
  else
    redis.call('ZREM', base .. 'suspended', request.run)
  end
  for _, job in ipairs(jobsOfRun(request.run)) do
    if not job.finished then table.insert(held, job.id) end
    if job.tenant and not request.parked then redis.call('SADD', base .. 'tenant-runs', request.run) end
  end
end
return cjson.encode(held)
