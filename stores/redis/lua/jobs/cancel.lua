-- Gives jobs up in any state, and returns their IDs. One whose execution is at work keeps its group
-- until that attempt ends, and leaves the queue then.

evenWhenFull()

return once(function()
  local cancelled = {}
  for _, id in ipairs(request.ids) do
    local job = loadJob(id)
    if job then
      giveUp(job, 'cancelled')
      table.insert(cancelled, id)
    end
  end
  announce()
  return cancelled
end)
