-- Deletes the jobs of a test queue that are older than ageMs and not running.

for _, id in ipairs(redis.call('HRANDFIELD', base .. 'jobs', 2500)) do
  local job = loadJob(id)
  if job.state ~= 'running' and job.enqueuedAt + request.ageMs <= now then drop(job) end
end
return 'null'
