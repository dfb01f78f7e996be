-- Ends attempts, and returns the jobs that the run did not hold. "done" counts even for those,
-- since it is evidence that the work happened; one that is running again keeps its group meanwhile.

evenWhenFull()

local function holdQueue(delayMs)
  local _, heldUntil = restraints()
  redis.call('HSET', base .. 'meta', 'heldUntil', math.max(heldUntil or 0, after(delayMs)))
end

return once(function()
  local run, notHeld = loadRun(request.run), {}
  local isOwn = run and run.token == request.token
  for _, settlement in ipairs(request.settlements) do
    local job = loadJob(settlement.id)
    -- A store that has lost writes gives IDs out again.
    if job and job.enqueuedAt ~= settlement.enqueuedAt then job = nil end
    local held = isOwn and job and job.run == request.run
    if not held then table.insert(notHeld, settlement.id) end

    if settlement.outcome ~= 'done' then
      if held then retire(job, run.policy, settlement) end
      if held and settlement.holdsQueue then holdQueue(settlement.delayMs) end
    elseif job and job.state == 'running' and not held then
      job.finished = true
      saveJob(job)
    elseif job then
      drop(job)
    end
  end
  if isOwn and redis.call('EXISTS', base .. 'rj:' .. request.run) == 0 then deleteRun(request.run) end
  announce()
  return notHeld
end)
