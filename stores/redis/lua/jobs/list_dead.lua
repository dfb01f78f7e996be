-- Returns the next dead jobs by ID, stopping early once they are as large as one job may be.

catchUp()
local jobs, totalBytes = {}, 0
local ids = redis.call('ZRANGEBYSCORE', base .. 'dead', request.afterId + 1, '+inf', 'LIMIT', 0, request.limit)
for position, id in ipairs(ids) do
  local job = loadJob(id)
  jobs[position], totalBytes = describeJob(job), totalBytes + job.bytes
  if totalBytes >= request.maxJobBytes then break end
end
return cjson.encode(jobs)
