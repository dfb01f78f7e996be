-- Deletes jobs that are not running, or with onlyDead only dead ones, and returns their IDs.

evenWhenFull()

return once(function()
  local discarded = {}
  for _, id in ipairs(request.ids) do
    local job = loadJob(id)
    if job and (job.state == 'dead' or (job.state ~= 'running' and not request.onlyDead)) then
      drop(job, 'deleted')
      table.insert(discarded, id)
    end
  end
  announce()
  return discarded
end)
