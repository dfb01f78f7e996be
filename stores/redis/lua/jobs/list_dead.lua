-- Returns the next dead jobs in the order that they died, stopping early once their payloads are as
-- large as one job may be.

catchUp()
local from = '(' .. timedEntry(request.after.at, request.after.id)
local jobs, totalBytes = {}, 0
for _, entry in ipairs(redis.call('ZRANGEBYLEX', base .. 'dead', from, '+', 'LIMIT', 0, request.limit)) do
  local job = loadDead(entry)
  if job then
    table.insert(jobs, describeJob(job, request.withPayloads))
    totalBytes = totalBytes + job.bytes
    if request.withPayloads and totalBytes >= request.maxJobBytes then break end
  end
end
return cjson.encode(jobs)
