-- Deletes all that is kept of jobs in any state, and returns their IDs. One whose execution is at work
-- keeps its group, and nothing else, until that attempt ends.

evenWhenFull()

local function erase(job)
  dropCheckpoint(job)
  dropPayloads(job)
  job.labels, job.message, job.log, job.merged, job.result = '{"key":"erased"}', nil, nil, nil, nil
  giveUp(job, 'erased')
end

return once(function()
  local erased, finished = {}, {}
  for _, id in ipairs(request.ids) do
    local job = loadJob(id)
    if job then erase(job) else job = loadFinished(id, true) end
    if job and job.finishedAt then table.insert(finished, job) end
    if job then table.insert(erased, id) end
  end
  deleteFinished(finished)
  announce()
  return erased
end)
