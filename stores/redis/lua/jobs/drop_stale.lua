-- Deletes the jobs of a test queue that are older than ageMs and not running.

local entries = redis.call('HSCAN', base .. 'jobs', 0, 'COUNT', 2500)[2]
for position = 1, #entries, 2 do
  local job = loadJob(entries[position])
  if job.state ~= 'running' and job.enqueuedAt + request.ageMs <= now then drop(job, 'erased') end
end
return 'null'
