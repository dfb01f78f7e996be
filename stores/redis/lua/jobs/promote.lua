-- Makes jobs due now that were due later, and returns their IDs. None passes the others of its group.

evenWhenFull()

return once(function()
  local promoted = {}
  for _, id in ipairs(request.ids) do
    local job = loadJob(id)
    if job and (job.state == 'delayed' or (job.state == 'blocked' and job.dueAt > now)) then
      job.dueAt = now
      move(job, job.state == 'delayed' and 'ready' or 'blocked')
      table.insert(promoted, id)
    end
  end
  announce()
  return promoted
end)
