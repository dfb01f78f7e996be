-- Gives jobs up in any state, and returns their IDs. One whose execution is at work keeps its group
-- until that attempt ends, and is deleted then.

evenWhenFull()

local function cancel(job)
  local run = job.run
  if run and not redis.call('ZSCORE', base .. 'suspended', run) then
    job.finished = true
    return saveJob(job)
  end
  drop(job)
  if run and redis.call('EXISTS', base .. 'rj:' .. run) == 0 then deleteRun(run) end
end

return once(function()
  local cancelled = {}
  for _, id in ipairs(request.ids) do
    local job = loadJob(id)
    if job then
      cancel(job)
      table.insert(cancelled, id)
    end
  end
  announce()
  return cancelled
end)
